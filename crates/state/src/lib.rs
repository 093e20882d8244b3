//! What a stream remembers: its position, schema history and prepared transactions.
