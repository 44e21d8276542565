//! The commands, and the one place that wires the other crates together.
