//! The contract between Baton and its platform adapters.
