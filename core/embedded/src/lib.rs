//! The models that run in the process.
