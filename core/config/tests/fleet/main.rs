//! Loads fleets through the crate's public API.

mod published;
