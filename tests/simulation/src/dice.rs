//! SplitMix64, written out so that no update of a dependency changes what a seed means.

pub struct Dice(u64);

impl Dice {
    /// Each decision has dice of its own, so that the order in which tasks run changes none.
    pub fn new(seed: u64, decision: &str) -> Self {
        let mix = |state: u64, byte: u8| Self(state ^ u64::from(byte)).next();
        Self(decision.bytes().fold(Self(seed).next(), mix))
    }

    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound as u64) as usize
    }

    pub fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// Each item comes after its weight.
    pub fn weighted<T: Copy>(&mut self, items: &[(usize, T)]) -> T {
        let roll = self.below(items.iter().map(|(weight, _)| weight).sum());
        let mut reached = 0;
        let passed = items.iter().take_while(|(weight, _)| {
            reached += weight;
            reached <= roll
        });
        items[passed.count()].1
    }
}
