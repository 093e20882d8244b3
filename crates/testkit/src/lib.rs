//! Throw-away real servers and the judges that rowtide's tests share.
