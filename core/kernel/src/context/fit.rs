//! How large a request is, and how to make it smaller.

use std::iter::Sum;
use std::ops::Add;

use baton_config::{Bot, Fleet, ModelConfig};
use baton_ports::content::Content;
use baton_store::EntryId;
use baton_store::{Body, Clip, Entry, Prefix, RunId};

use super::old_steps;
use crate::runtime::FleetSnapshot;

/// Below the four of English prose, so that code and other scripts fit too.
const BYTES_PER_TOKEN: u64 = 3;
/// Providers add a few tokens to each turn, and a few hundred for tools.
const TURN_OVERHEAD: usize = 16;
const IMAGE: Size = Size { likely: 1600, most: 5000 };
/// However small the budget, a conversation keeps this many tokens.
const SHORTEST_PROMPT: u64 = 8_000;
const MOST_RESULT_BYTES: u64 = 24 * 1024;
/// A small model reads slowly, and does better with less.
const SMALL_RESULT_BYTES: u64 = 3000;
/// A cut says how much is missing, and may have to open and close a fence.
const CUT_OVERHEAD: usize = 48;
const SHORTEST_CLIP: usize = 200;

/// In tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub likely: u64,
    /// No tokenizer makes more than one token of a byte. This is what the gate reserves for.
    pub most: u64,
}

impl Size {
    pub fn of_bytes(bytes: usize) -> Self {
        let most = (bytes + TURN_OVERHEAD) as u64;
        Self { likely: most.div_ceil(BYTES_PER_TOKEN), most }
    }

    /// Of each entry, as `prefix` shows it.
    pub(super) fn of_each(entries: &[Entry], prefix: &Prefix) -> Vec<Self> {
        let sized = |(entry, hidden): (&Entry, usize)| {
            Self::of_words(entry, prefix) + std::iter::repeat_n(IMAGE, images(entry) - hidden).sum()
        };
        entries.iter().zip(hidden_images(entries, prefix)).map(sized).collect()
    }

    fn of_words(entry: &Entry, prefix: &Prefix) -> Self {
        let clipped = |content: &Content| {
            content.bytes().min(clip_at(entry, prefix).map_or(usize::MAX, |bytes| bytes + CUT_OVERHEAD))
        };
        match &entry.body {
            Body::User { content, .. } => Self::of_bytes(clipped(content)),
            Body::ToolResult { content, call_id, .. } => Self::of_bytes(clipped(content) + call_id.len()),
            Body::Assistant { text, calls, opaque } => {
                let calls: usize =
                    calls.iter().map(|call| call.id.len() + call.name.len() + call.arguments.len()).sum();
                let opaque = if entry.id > prefix.opaque_after { opaque.as_ref() } else { None };
                Self::of_bytes((text.len() + calls).max(opaque.map_or(0, |opaque| opaque.to_string().len())))
            }
        }
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { likely: self.likely.saturating_add(other.likely), most: self.most.saturating_add(other.most) }
    }
}

impl Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), Add::add)
    }
}

pub(super) fn clip_at(entry: &Entry, prefix: &Prefix) -> Option<usize> {
    prefix.clip.filter(|clip| entry.id <= clip.through).map(|clip| clip.bytes)
}

fn images(entry: &Entry) -> usize {
    match &entry.body {
        Body::User { images, .. } => images.len(),
        Body::ToolResult { images, .. } => images.len(),
        Body::Assistant { .. } => 0,
    }
}

/// How many of each entry's images are left out.
pub(super) fn hidden_images(entries: &[Entry], prefix: &Prefix) -> Vec<usize> {
    let hidden = |entry: &Entry| match images(entry) {
        all if entry.id <= prefix.images_after => all,
        all if entry.id.0 == prefix.images_after.0 + 1 => all.min(prefix.images_skipped),
        _ => 0,
    };
    entries.iter().map(hidden).collect()
}

/// The entry of each image that is shown, oldest first.
pub(super) fn shown_images<'a>(entries: &'a [Entry], prefix: &Prefix) -> Vec<&'a Entry> {
    let shown = |(entry, hidden): (&'a Entry, usize)| std::iter::repeat_n(entry, images(entry) - hidden);
    entries.iter().zip(hidden_images(entries, prefix)).flat_map(shown).collect()
}

/// Leaves out the oldest image that is shown, for as long as `is_too_many` says so of all that are.
fn hide_images(entries: &[Entry], prefix: &mut Prefix, is_too_many: impl Fn(&[&Entry]) -> bool) -> bool {
    let shown = shown_images(entries, prefix);
    let hidden = (0..shown.len()).take_while(|gone| is_too_many(shown.split_at(*gone).1)).count();
    let (gone, kept) = shown.split_at(hidden);
    let Some(last) = gone.last() else { return false };
    (prefix.images_after, prefix.images_skipped) =
        match kept.iter().filter(|entry| entry.id == last.id).count() {
            0 => (last.id, 0),
            left => (EntryId(last.id.0 - 1), images(last) - left),
        };
    true
}

/// The most tokens that a prompt may have.
pub fn room(fleet: &Fleet, model: &ModelConfig) -> u64 {
    // A conversation must never grow so dear that no trigger can pay for its next turn.
    let per_million = model.price.input.max(model.price.cache_write).dollars();
    let affordable = (fleet.budget.per_trigger.dollars() / 3.0 / per_million * 1e6) as u64;
    let wanted = if per_million > 0.0 { affordable.max(SHORTEST_PROMPT) } else { u64::MAX };
    wanted.min(model.context.saturating_sub(model.max_output).into())
}

/// The bytes that the results of one reply's calls may have between them: a third of the prompt.
pub fn room_for_results(snapshot: &FleetSnapshot, bot: &Bot) -> usize {
    let room = snapshot.fleet.models.get(&bot.model).map_or(0, |model| room(&snapshot.fleet, model));
    let most = if snapshot.is_small(bot) { SMALL_RESULT_BYTES } else { MOST_RESULT_BYTES };
    (room * BYTES_PER_TOKEN / 3).min(most) as usize
}

/// Narrows `prefix` until `entries` take well under `room` tokens, so that many more turns can extend it.
/// Images go first, from the oldest. Then earlier runs go whole, which keeps each call with its result, and
/// only then do the current run's oldest steps go and its texts get cut. `stored` is
/// `entries` before any step was folded. False if they cannot be made to fit.
pub(super) fn shrink(
    prefix: &mut Prefix,
    entries: &mut Vec<Entry>,
    stored: &[Entry],
    run: RunId,
    room: u64,
) -> bool {
    let Some(last) = entries.last().map(|entry| entry.id) else { return true };
    (prefix.measured, prefix.opaque_after) = (None, last);
    let size =
        |entries: &[Entry], prefix: &Prefix| Size::of_each(entries, prefix).into_iter().sum::<Size>().likely;
    let words = |own_only: bool| -> u64 {
        let counted = entries.iter().filter(|entry| !own_only || entry.run == run);
        counted.map(|entry| Size::of_words(entry, prefix).likely).sum()
    };
    let (all_words, own_words) = (words(false), words(true));
    let has_hidden = hide_images(entries, prefix, |shown| {
        let taken = IMAGE.likely * shown.len() as u64;
        match shown {
            [oldest, ..] if oldest.run != run => all_words + taken > room / 2,
            // What was just asked is likely to be about the newest.
            [_] => IMAGE.likely > room / 2 && own_words + taken > room,
            _ => own_words + taken > room * 3 / 4,
        }
    });
    if has_hidden && size(entries, prefix) <= room {
        return true;
    }

    let sizes = Size::of_each(entries, prefix);
    let (mut left, mut dropped) = (size(entries, prefix), 0);
    for earlier in entries.chunk_by(|a, b| a.run == b.run) {
        if left <= room / 2 || earlier.iter().any(|entry| entry.run == run) {
            break;
        }
        left -= sizes.iter().skip(dropped).take(earlier.len()).map(|size| size.likely).sum::<u64>();
        dropped += earlier.len();
    }
    entries.drain(..dropped);
    if let Some(first) = entries.first()
        && dropped > 0
    {
        prefix.first = first.id;
    }

    // Cutting texts cannot make room for what the model itself has written.
    let least = Prefix { clip: Some(Clip { through: last, bytes: SHORTEST_CLIP }), ..prefix.clone() };
    while let Some(step) = old_steps::oldest(entries) {
        let is_newest = step == last;
        if size(entries, &least) <= if is_newest { room } else { room / 2 } {
            break;
        }
        prefix.steps_through = step;
        *entries = stored.iter().filter(|entry| entry.id >= prefix.first).cloned().collect();
        old_steps::fold(entries, step);
    }
    let mut bytes = (room * BYTES_PER_TOKEN) as usize;
    while size(entries, prefix) > room * 3 / 4 && bytes > SHORTEST_CLIP {
        bytes = (bytes * 2 / 3).max(SHORTEST_CLIP);
        prefix.clip = Some(Clip { through: last, bytes });
    }
    if size(entries, prefix) > room {
        (prefix.images_after, prefix.images_skipped) = (last, 0);
    }
    size(entries, prefix) <= room
}
