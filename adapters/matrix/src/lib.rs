//! Baton's Matrix adapter.
