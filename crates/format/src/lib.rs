//! Changes to bytes: filters, values and messages in Maxwell's format.
