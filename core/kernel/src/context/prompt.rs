//! Makes a request of what a step has chosen to show. This comes after the step's commit, so that no other
//! transaction waits while images are read and text is put together.

use baton_ports::content::{Content, Origin};
use baton_ports::model::{Request, Turn};
use baton_ports::tool::Image;
use baton_store::{Body, Entry, EntryId, Prefix, Result, Store};
use sha2::{Digest as _, Sha256};

use super::fit;

/// The strictest provider takes 5 MB, counted after base64.
const IMAGE_BYTES: usize = 3_750_000;

#[derive(Default)]
pub struct Prompt {
    /// All but its turns.
    pub request: Request,
    /// Follows the conversation, and is no part of it.
    pub closing: Option<Content>,
    pub(super) prefix: Prefix,
    pub(super) entries: Vec<Entry>,
    /// The last entry of the request that this one extends, and the digest of that request's turns.
    pub(super) extends: Option<(EntryId, String)>,
}

#[derive(Default)]
pub struct Rendered {
    pub request: Request,
    /// Of its turns.
    pub digest: String,
    /// It should have begun with the request before it, and does not.
    pub breaks_prefix: bool,
}

impl Prompt {
    /// One question, apart from any conversation.
    pub fn single(request: Request, question: Content) -> Self {
        Self { request, closing: Some(question), ..Self::default() }
    }

    /// Makes it the last request again. False if it does not extend that one.
    pub fn rewind(&mut self) -> bool {
        let Some((last, _)) = self.extends else { return false };
        self.entries.retain(|entry| entry.id <= last);
        true
    }

    pub(crate) async fn render(self, store: &Store) -> Result<Rendered> {
        let Self { mut request, closing, prefix, entries, extends } = self;
        let (mut turns, mut open, mut earlier_turns) = (opening(&prefix), Vec::new(), 0);
        for (hidden, entry) in fit::hidden_images(&entries, &prefix).into_iter().zip(entries) {
            match &entry.body {
                Body::ToolResult { call_id, .. } => open.retain(|id| id != call_id),
                _ => turns.extend(open.drain(..).map(no_result)),
            }
            if let Body::Assistant { calls, .. } = &entry.body {
                open = calls.iter().map(|call| call.id.clone()).collect();
            }
            let is_earlier = extends.as_ref().is_some_and(|(last, _)| entry.id <= *last);
            turns.push(turn(store, entry, &prefix, hidden).await?);
            if is_earlier {
                earlier_turns = turns.len();
            }
        }
        // A compaction comes with no entry of its own after them.
        turns.extend(open.into_iter().map(no_result));

        let mut digest = Sha256::new();
        let (earlier, later) = turns.split_at(earlier_turns);
        earlier.iter().for_each(|turn| feed(&mut digest, turn));
        // A request whose reply was never recorded has left no digest.
        let breaks_prefix = extends.is_some_and(|(_, before)| {
            !before.is_empty() && !earlier.is_empty() && hex::encode(digest.clone().finalize()) != before
        });
        later.iter().for_each(|turn| feed(&mut digest, turn));
        turns.extend(closing.map(said));
        request.turns = turns;
        Ok(Rendered { request, digest: hex::encode(digest.finalize()), breaks_prefix })
    }
}

/// The turns that stand in for entries that are left out.
fn opening(prefix: &Prefix) -> Vec<Turn> {
    let mut turns = Vec::from_iter(prefix.memory.clone().map(Content::note).map(said));
    if prefix.first > EntryId::default() {
        let mut note = Content::note("Earlier messages no longer fit, and are left out.");
        let origin = Origin::Other("your own summary".to_owned());
        note.extend(prefix.summary.as_ref().map(|summary| Content::data(origin, summary)));
        turns.push(said(note));
    }
    turns
}

/// The first `hidden` of its images are left out.
async fn turn(store: &Store, entry: Entry, prefix: &Prefix, hidden: usize) -> Result<Turn> {
    let clip = fit::clip_at(&entry, prefix);
    let render = |content: Content, images: usize| {
        let mut content = match clip {
            Some(bytes) => content.clip(bytes),
            None => content,
        };
        match hidden {
            0 => {}
            all if all == images => content.push(Content::note("You cannot see the image.")),
            some => content.push(Content::note(format!(
                "There is no room to show you the first {some} of the {images} images."
            ))),
        }
        content.render()
    };
    let mut shown = Vec::new();
    Ok(match entry.body {
        Body::User { content, images } => {
            for image in images.iter().skip(hidden) {
                let bytes = store.read().await?.picture_of(*image).await?;
                shown.extend(bytes.and_then(|bytes| as_image(bytes.into())));
            }
            Turn::User { text: render(content, images.len()), images: shown }
        }
        Body::Assistant { text, calls, opaque } => {
            Turn::Assistant { text, calls, opaque: opaque.filter(|_| entry.id > prefix.opaque_after) }
        }
        Body::ToolResult { call_id, content, is_error, images } => {
            for image in images.iter().skip(hidden) {
                let bytes = store.read().await?.picture(*image).await?;
                shown.extend(bytes.and_then(|bytes| as_image(bytes.into())));
            }
            Turn::ToolResult { call_id, text: render(content, images.len()), is_error, images: shown }
        }
    })
}

fn said(content: Content) -> Turn {
    Turn::User { text: content.render(), images: Vec::new() }
}

/// A run that was stopped leaves calls without results, which every provider refuses.
fn no_result(call_id: String) -> Turn {
    let text = "No result: the turn ended first.".to_owned();
    Turn::ToolResult { call_id, text, is_error: true, images: Vec::new() }
}

fn as_image(bytes: bytes::Bytes) -> Option<Image> {
    image_type(&bytes).map(|media_type| Image { media_type: media_type.to_owned(), bytes })
}

/// Whether every provider takes these bytes as an image.
pub(crate) fn is_showable(bytes: &[u8]) -> bool {
    bytes.len() <= IMAGE_BYTES && image_type(bytes).is_some()
}

/// From the bytes, since providers refuse an image whose declared type is wrong.
fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0xFF, 0xD8, 0xFF, ..] => Some("image/jpeg"),
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

fn feed(digest: &mut Sha256, turn: &Turn) {
    let (text, rest) = match turn {
        Turn::User { text, images } => (text, format!("user {}", images.len())),
        Turn::Assistant { text, calls, opaque } => {
            // Stored digests were made with sorted keys.
            let mut rest = serde_json::json!([calls, opaque]);
            rest.sort_all_objects();
            (text, format!("assistant {rest}"))
        }
        Turn::ToolResult { call_id, text, .. } => (text, format!("result {call_id}")),
    };
    digest.update(text);
    digest.update(rest);
}
