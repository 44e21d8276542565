//! Runs a quantised language model on the CPU.
