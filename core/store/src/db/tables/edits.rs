//! Edits, which may arrive in any order, and before their posts.

use std::time::Duration;

use baton_protocol::{Time, UserId};

use crate::sql::{args, record};
use crate::{Reader, Result, Tx};

/// No platform delivers later than this, except by a catch-up, which has the latest text.
const KEPT: Duration = Duration::from_secs(24 * 60 * 60);

record! {
    pub Edit {
        edited_at: Time,
        /// Only while its post has yet to arrive.
        text: Option<String>,
    }
}

impl Reader {
    /// By the key of the post's event.
    pub async fn latest_edit(&mut self, post: &str, author: &UserId) -> Result<Option<Edit>> {
        self.first(
            "SELECT edited_at, text FROM edits WHERE post = $1 AND author = $2",
            args![post, author.as_str()],
        )
        .await
    }
}

impl Tx {
    pub async fn save_edit(&mut self, post: &str, author: &UserId, edit: &Edit) -> Result<()> {
        let now = self.now();
        self.execute("DELETE FROM edits WHERE received_at < $1", args![now - KEPT]).await?;
        self.execute(
            "INSERT INTO edits (post, author, edited_at, received_at, text) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (post, author) DO UPDATE SET edited_at = $3, received_at = $4, text = $5",
            args![post, author.as_str(), edit.edited_at, now, edit.text],
        )
        .await
    }

    pub async fn erase_edits(&mut self, post: &str) -> Result<()> {
        self.execute("DELETE FROM edits WHERE post = $1", args![post]).await
    }
}
