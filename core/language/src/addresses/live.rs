//! Showing an answer as it is written, up to the first thing that could become an address.

/// After one of these, the next character tells.
const DOUBTFUL: [char; 7] = ['.', ':', '/', ']', '!', '<', '&'];

#[derive(Default)]
pub struct UntilAddress {
    held: Option<char>,
    has_stopped: bool,
}

impl UntilAddress {
    /// The part of `piece` that may be shown now.
    pub fn push(&mut self, piece: &str) -> String {
        let mut shown = String::new();
        for next in piece.chars() {
            self.has_stopped |= match self.held {
                Some('.') => next.is_alphabetic(),
                Some(':' | '/') => matches!(next, '/' | '\\'),
                Some(']') => matches!(next, '(' | ':'),
                Some('!') => next == '[',
                Some('<' | '&') => !next.is_whitespace(),
                _ => false,
            };
            if self.has_stopped {
                break;
            }
            shown.extend(self.held.take());
            if DOUBTFUL.contains(&next) {
                self.held = Some(next);
            } else {
                shown.push(next);
            }
        }
        shown
    }

    /// What was held back, once nothing more can follow it.
    pub fn finish(&mut self) -> String {
        self.held.take().filter(|_| !self.has_stopped).into_iter().collect()
    }
}
