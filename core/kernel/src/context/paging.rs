//! An output that is too long for one prompt.

use baton_ports::content::{Content, Origin};
use baton_store::OutputId;

/// A run that has this tool is shown a long output page by page.
pub const READ_ON: &str = "read_on";

/// One page of a stored output, fenced, with the way to the next.
pub fn page(source: &str, id: OutputId, output: &str, offset: usize, bytes: usize) -> Content {
    let start = output.floor_char_boundary(offset);
    let end = output.ceil_char_boundary(start.saturating_add(bytes.max(1)));
    let shown = Content::data(Origin::Tool(source.to_owned()), output.get(start..end).unwrap_or_default());
    match output.len() - end {
        0 => shown,
        left => shown
            .and(Content::note(format!("Cut: {left} more bytes. read_on with id {id} and offset {end}."))),
    }
}
