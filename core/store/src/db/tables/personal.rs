//! What is one person's own. `person` is as in [`Requester::person`](crate::Requester::person).

use baton_protocol::Name;

use crate::sql::args;
use crate::{FileId, Reader, Result, Run, RunId};

impl Reader {
    /// As [`Self::runs`], of the chains that they began.
    pub async fn runs_for(
        &mut self,
        person: &str,
        bot: Option<&Name>,
        before: RunId,
        limit: u32,
    ) -> Result<Vec<Run>> {
        self.all(
            "SELECT r.* FROM runs r JOIN triggers t ON t.id = r.trigger_id
             WHERE t.person = $4 AND r.id < $1 AND r.bot = COALESCE($2, r.bot) ORDER BY r.id DESC LIMIT $3",
            args![before, bot, limit, person],
        )
        .await
    }

    /// Whether they sent it, or it was sent to them alone.
    pub async fn is_file_of(&mut self, person: &str, file: FileId) -> Result<bool> {
        let sql = "SELECT COUNT(*) AS value FROM files f JOIN messages m ON m.id = f.message
                   WHERE f.id = $1 AND (m.person = $2 OR m.audience = $2
                     OR EXISTS (SELECT 1 FROM news WHERE person = $2 AND message = m.id))";
        self.one(sql, args![file, person]).await
    }
}
