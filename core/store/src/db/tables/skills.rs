//! Drafts of skills, and the skills that approved ones became.

use baton_protocol::{Name, Time};

use crate::sql::{args, record, row_id};
use crate::{Reader, Result, RunId, Topic, Tx};

row_id!(DraftId);

record! {
    pub StoredSkill {
        name: String,
        description: String,
        /// The whole of its `SKILL.md`.
        text: String,
    }
}

record! {
    pub Draft {
        id: DraftId,
        name: String,
        description: String,
        text: String,
        /// Who gets the skill.
        bot: Name,
        /// For whom the bot worked, or who showed the task.
        person: String,
        /// The run that wrote it. A demonstration has none.
        run: Option<RunId>,
        created_at: Time,
    }
}

impl Reader {
    pub async fn skill(&mut self, name: &str) -> Result<Option<StoredSkill>> {
        self.first("SELECT * FROM skills WHERE name = $1", args![name]).await
    }

    pub async fn skills(&mut self) -> Result<Vec<StoredSkill>> {
        self.all("SELECT * FROM skills ORDER BY name", args![]).await
    }

    /// The names of the stored skills that were approved for a bot.
    pub async fn skills_of(&mut self, bot: &Name) -> Result<Vec<String>> {
        self.all("SELECT skill AS value FROM skill_grants WHERE bot = $1 ORDER BY skill", args![bot]).await
    }

    pub async fn draft(&mut self, id: DraftId) -> Result<Option<Draft>> {
        self.first("SELECT * FROM skill_drafts WHERE id = $1", args![id]).await
    }

    /// Oldest first.
    pub async fn drafts(&mut self) -> Result<Vec<Draft>> {
        self.all("SELECT * FROM skill_drafts ORDER BY id", args![]).await
    }
}

impl Tx {
    pub async fn add_draft(
        &mut self,
        skill: &StoredSkill,
        bot: &Name,
        person: &str,
        run: Option<RunId>,
    ) -> Result<Draft> {
        let now = self.now();
        self.touch(Topic::Skills);
        self.one(
            "INSERT INTO skill_drafts (name, description, text, bot, person, run, created_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING *",
            args![skill.name, skill.description, skill.text, bot, person, run, now],
        )
        .await
    }

    pub async fn delete_draft(&mut self, id: DraftId) -> Result<()> {
        self.touch(Topic::Skills);
        self.execute("DELETE FROM skill_drafts WHERE id = $1", args![id]).await
    }

    /// Adds or replaces a skill, and grants it to `bot` besides those that have it.
    pub async fn save_skill(&mut self, skill: &StoredSkill) -> Result<()> {
        self.touch(Topic::Skills);
        self.execute(
            "INSERT INTO skills (name, description, text) VALUES ($1, $2, $3)
             ON CONFLICT (name) DO UPDATE SET description = $2, text = $3",
            args![skill.name, skill.description, skill.text],
        )
        .await
    }

    pub async fn delete_skill(&mut self, name: &str) -> Result<()> {
        self.touch(Topic::Skills);
        self.execute("DELETE FROM skill_grants WHERE skill = $1", args![name]).await?;
        self.execute("DELETE FROM skills WHERE name = $1", args![name]).await
    }

    /// Grants `to` the stored skills of `from`.
    pub async fn copy_skills(&mut self, from: &Name, to: &Name) -> Result<()> {
        self.touch(Topic::Skills);
        for skill in self.skills_of(from).await? {
            self.grant_skill(&skill, to).await?;
        }
        Ok(())
    }

    /// Drops a bot's grants and drafts. The skills stay, for others.
    pub async fn revoke_skills(&mut self, bot: &Name) -> Result<()> {
        self.touch(Topic::Skills);
        self.execute("DELETE FROM skill_drafts WHERE bot = $1", args![bot]).await?;
        self.execute("DELETE FROM skill_grants WHERE bot = $1", args![bot]).await
    }

    pub async fn grant_skill(&mut self, skill: &str, bot: &Name) -> Result<()> {
        let sql = "INSERT INTO skill_grants (skill, bot) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        self.execute(sql, args![skill, bot]).await
    }
}
