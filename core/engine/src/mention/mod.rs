//! The mention agent: an answer is delivered only once code has checked its evidence.
