//! Each version of an entry, and how its text differs from the one before.

use baton_store::{Layer, MemoryId, Readable, Reader, Revision, RevisionId, RevisionKind, RunId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, ChangeTag};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RevisionView {
    pub id: RevisionId,
    pub memory: MemoryId,
    pub bot: String,
    pub version: u32,
    pub change: RevisionKind,
    pub text: String,
    pub layer: Layer,
    pub pinned: bool,
    pub private_to: Option<String>,
    pub origin: Option<String>,
    /// A bot or a person.
    pub by: String,
    /// The bot's run, which retention may have dropped since.
    pub run: Option<RunId>,
    /// RFC 3339.
    pub time: String,
    /// From the version before, word by word.
    pub diff: Vec<DiffPart>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DiffPart {
    pub op: DiffOp,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DiffOp {
    Same,
    Removed,
    Added,
}

impl RevisionView {
    /// Newest first. What an entry said before it was shared stays private.
    pub async fn of_entry(
        reader: &mut Reader,
        id: MemoryId,
        readable: Readable<'_>,
    ) -> baton_store::Result<Vec<Self>> {
        let mut revisions = reader.revisions_of(id).await?;
        revisions.retain(|revision| readable.covers(&revision.audience));
        let mut views = Vec::new();
        while let Some(revision) = revisions.pop() {
            views.push(Self::of(revision, revisions.last()));
        }
        Ok(views)
    }

    pub fn of(revision: Revision, before: Option<&Revision>) -> Self {
        let Revision {
            id,
            memory,
            bot,
            version,
            kind,
            layer,
            text,
            audience,
            origin,
            pinned,
            author,
            run,
            created_at,
            ..
        } = revision;
        Self {
            id,
            memory,
            bot: bot.to_string(),
            version,
            change: kind,
            diff: diff(before.map_or("", |before| &before.text), &text),
            text,
            layer,
            pinned,
            private_to: audience.private_to(),
            origin,
            by: author,
            run,
            time: created_at.to_string(),
        }
    }

    /// `version 2, corrected by ada in run 7, 2027-01-04T09:00:00Z, core, from browse`
    pub fn heading(&self) -> String {
        let Self { version, change, by, time, layer, .. } = self;
        let run = self.run.map(|run| format!(" in run {run}")).unwrap_or_default();
        let origin = self.origin.as_ref().map(|origin| format!(", from {origin}")).unwrap_or_default();
        format!("version {version}, {} by {by}{run}, {time}, {}{origin}", change.word(), layer.word())
    }

    /// As `git diff --word-diff` writes it.
    pub fn marked_up(&self) -> String {
        let mark = |DiffPart { op, text }: &DiffPart| match op {
            DiffOp::Removed => format!("[-{text}-]"),
            DiffOp::Added if self.diff.len() > 1 => format!("{{+{text}+}}"),
            _ => text.clone(),
        };
        self.diff.iter().map(mark).collect()
    }
}

fn diff(before: &str, after: &str) -> Vec<DiffPart> {
    let part = |(tag, text): (ChangeTag, &str)| DiffPart {
        op: match tag {
            ChangeTag::Equal => DiffOp::Same,
            ChangeTag::Delete => DiffOp::Removed,
            ChangeTag::Insert => DiffOp::Added,
        },
        text: text.to_owned(),
    };
    similar::utils::diff_words(Algorithm::Myers, before, after).into_iter().map(part).collect()
}
