//! The project's tasks: demo and test.

fn main() {}
