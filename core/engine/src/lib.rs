//! Routing, runs, the gate, rooms, budgets and the outbox. Knows no provider and no platform.

pub mod mention;
pub mod model;
pub mod tool;
