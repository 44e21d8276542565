//! Baton's Discord adapter.
