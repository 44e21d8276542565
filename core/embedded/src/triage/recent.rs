//! A bounded cache of what was used lately. It keeps hashes, so no message's text outlives its erasure.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};

/// When the young half is full it becomes the old half, and what was old is dropped.
pub struct Recent<V> {
    young: HashMap<u64, V>,
    old: HashMap<u64, V>,
    half: usize,
    /// Randomly keyed, so that nobody can write a text that collides with another.
    hasher: RandomState,
}

impl<V: Clone> Recent<V> {
    pub fn new(capacity: usize) -> Self {
        Self { young: HashMap::new(), old: HashMap::new(), half: capacity / 2, hasher: RandomState::new() }
    }

    pub fn key(&self, of: impl Hash) -> u64 {
        self.hasher.hash_one(of)
    }

    pub fn get(&mut self, key: u64) -> Option<V> {
        if let Some(value) = self.old.remove(&key) {
            self.put(key, value);
        }
        self.young.get(&key).cloned()
    }

    pub fn put(&mut self, key: u64, value: V) {
        if self.young.len() >= self.half {
            self.old = std::mem::take(&mut self.young);
        }
        self.young.insert(key, value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_in_use_survives_any_amount_of_what_is_not() {
        let mut recent = Recent::new(8);
        recent.put(0, "hot");
        for key in 1..100 {
            recent.put(key, "cold");
            assert_eq!(recent.get(0), Some("hot"));
            assert!(recent.young.len() + recent.old.len() <= 8);
        }
        assert_eq!(recent.get(1), None);
    }
}
