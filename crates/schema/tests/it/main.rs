//! The parser and the catalog, through their public face. Expected definitions are what real servers report.

mod alter;
mod catalog;
mod details;
mod lexing;
mod lineage;
mod mariadb;
mod reloads;
mod robustness;
mod script;
mod statements;
mod support;
mod temporary;
mod types;
