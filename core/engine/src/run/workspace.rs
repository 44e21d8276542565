//! The part of a `recall` that searches the bot's workspace, which cannot wait in a transaction.

use baton_protocol::Name;
use baton_store::{ToolCall, keywords};

use crate::computer::{self, FileHit};
use crate::runtime::Runtime;

/// More than are shown, since a rule may keep some from the bot.
const CANDIDATES: usize = 20;

pub(crate) struct WorkspaceSearch {
    pub call: ToolCall,
    pub bot: Name,
    pub query: String,
    pub found: Vec<FileHit>,
}

impl WorkspaceSearch {
    pub(super) async fn make(mut self: Box<Self>, runtime: &Runtime) -> Box<Self> {
        // A file must have every word that it is searched for, so the common ones are left out.
        let words: Vec<&str> =
            self.query.split_whitespace().filter(|word| !keywords(word).is_empty()).collect();
        if !words.is_empty() {
            self.found = computer::search_files(runtime, &self.bot, &words.join(" "), CANDIDATES).await;
        }
        self
    }
}
