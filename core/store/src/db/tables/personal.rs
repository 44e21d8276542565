//! What is one person's own. `person` is as in [`Requester::person`](crate::Requester::person).

use baton_protocol::Name;

use crate::sql::args;
use crate::{FileId, Owner, Reader, Result, Run, RunId, Task, TaskId, ThreadId};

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

    /// As [`Self::tasks`], of those that they asked for or own.
    pub async fn tasks_for(
        &mut self,
        person: &str,
        thread: Option<ThreadId>,
        open_only: bool,
        before: TaskId,
        limit: u32,
    ) -> Result<Vec<Task>> {
        self.all(
            "SELECT k.* FROM tasks k JOIN triggers t ON t.id = k.trigger_id
             WHERE (t.person = $5 OR k.owner = $6) AND k.thread = COALESCE($4, k.thread) AND k.id < $1
               AND (k.ended_at IS NULL OR $2 = 0) ORDER BY k.id DESC LIMIT $3",
            args![before, open_only, limit, thread, person, Owner::Person(person.to_owned())],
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
