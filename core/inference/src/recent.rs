//! The last few prompts as the network read them, so that bots that take turns do not each start again.

use candle_core::Result;

use crate::Sequence;

/// A sequence is cut back for a new prompt if that loses no more tokens than this, and otherwise copied.
const CHEAP_TO_READ_AGAIN: usize = 48;
/// Two sequences that start alike for this long have the same instructions.
const SAME_INSTRUCTIONS: usize = 200;

/// The one that was used last comes last.
#[derive(Default)]
pub struct Recent(Vec<Sequence>);

impl Recent {
    /// A sequence that holds as much of the start of `tokens` as has been read. Others are forgotten until
    /// all of them together, with this one grown to `length`, take no more than `context` tokens.
    pub fn take(&mut self, tokens: &[u32], length: usize, context: usize) -> Result<Sequence> {
        let best =
            self.0.iter().map(|sequence| sequence.shares(tokens)).enumerate().max_by_key(|best| best.1);
        let mut sequence = Sequence::default();
        if let Some((at, shared)) = best.filter(|(_, shared)| *shared > 0) {
            sequence = self.0.remove(at);
            let is_worth_keeping = sequence.tokens().len() - shared > CHEAP_TO_READ_AGAIN;
            if is_worth_keeping && self.make_room(sequence.room() + length, context) {
                let copy = sequence.copy_start(shared)?;
                self.0.insert(at.min(self.0.len()), std::mem::replace(&mut sequence, copy));
            }
            sequence.truncate(shared);
        }
        self.make_room(sequence.room().max(length), context);
        Ok(sequence)
    }

    pub fn keep(&mut self, sequence: Sequence) {
        self.0.push(sequence);
    }

    /// False, with nothing forgotten, if `needed` is more than `context` by itself.
    fn make_room(&mut self, needed: usize, context: usize) -> bool {
        if needed > context {
            return false;
        }
        while self.0.iter().map(Sequence::room).sum::<usize>() + needed > context {
            self.0.remove(self.least_useful());
        }
        true
    }

    /// The oldest whose instructions a later one has too, or else the oldest.
    fn least_useful(&self) -> usize {
        let is_repeated = |(at, sequence): (usize, &Sequence)| {
            self.0.iter().skip(at + 1).any(|later| later.shares(sequence.tokens()) >= SAME_INSTRUCTIONS)
        };
        self.0.iter().enumerate().position(is_repeated).unwrap_or(0)
    }
}
