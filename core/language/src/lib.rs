//! What code can tell from words alone. Pure functions: no I/O, no model.

pub mod addresses;
pub mod evidence;
pub mod promise;
pub mod script;
pub mod tidy;
