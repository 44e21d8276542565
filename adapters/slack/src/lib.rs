//! Baton's Slack adapter.
