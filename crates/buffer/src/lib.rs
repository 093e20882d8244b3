//! The ordered log of raw binlog events between the reader and the decoder.
