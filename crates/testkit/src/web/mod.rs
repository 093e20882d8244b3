//! What it takes to judge a web page: a browser, and the linter and type checker of its scripts.

mod browser;
mod chromium;
mod script_tools;

pub use browser::Browser;
pub use chromium::Chromium;
pub use script_tools::ScriptTools;
