//! Routing, runs, the gate, rooms, budgets and the outbox.
