//! The destinations of rowtide's messages, behind one trait.
