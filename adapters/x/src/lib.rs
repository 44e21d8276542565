//! Baton's X adapter.
