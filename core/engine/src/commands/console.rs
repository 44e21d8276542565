//! `!console`: a link that signs the asker in.

use baton_store::Result;

use super::Given;
use crate::runtime::Work;
use crate::{text, token};

pub(super) async fn run(work: &mut Work, given: &Given<'_>) -> Result<String> {
    // In the API, a token could otherwise make a session that outlives it.
    if given.via.is_none() || !given.thread.address.is_direct() {
        return Ok("Send !console in a DM with a bot, or run `baton console`.".to_owned());
    }
    let (link, lasts) = (token::link(work, given.by.clone()).await?, text::span(token::LINK_LASTS));
    Ok(format!("This signs you in to the console once, within {lasts}: {link}"))
}
