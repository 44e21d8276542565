//! From a message to the one post that X allows in reply.

use baton_markup::{Document, Plain};
use baton_protocol::{Outgoing, Part};

use crate::text::Limits;
use crate::{Settings, media};

/// Short enough to read at a glance, whatever the account may post.
const MAX_CHARACTERS: usize = 550;
const STANDARD_LIMIT: usize = 280;
const PREMIUM_LIMIT: usize = 25_000;
const DM_LIMIT: usize = 10_000;

pub(crate) fn limits(settings: &Settings) -> Limits {
    let weighted = if settings.premium { PREMIUM_LIMIT } else { STANDARD_LIMIT };
    Limits { characters: MAX_CHARACTERS, weighted, links: settings.links }
}

pub(crate) fn render(message: &Outgoing, settings: &Settings) -> Part {
    let is_direct = message.address.is_direct();
    let files = media::postable(&message.files, is_direct);
    let mut text = message.speaker.as_ref().map(|speaker| format!("{speaker}: ")).unwrap_or_default();
    // In front, where no cut reaches it.
    match message.files.len() - files.len() {
        0 => {}
        1 => text.push_str("(1 file could not be attached.) "),
        count => text.push_str(&format!("({count} files could not be attached.) ")),
    }
    let parse = if message.markdown { Document::markdown } else { Document::plain };
    text.push_str(&parse(&message.text).with_choices(&message.choices).render(&Plain));
    let limits = if is_direct { Limits { weighted: DM_LIMIT, ..limits(settings) } } else { limits(settings) };
    let mut part = Part::text(limits.fit(&text));
    part.files = files;
    part
}
