//! Who can read a channel: those who are in it, and for a public one the whole workspace.

use baton_protocol::{Author, OtherReaders, Readers};
use futures::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;

use crate::adapter::Slack;
use crate::api::Failure;

const PAGE: &str = "1000";
/// A channel of more pages than this is taken for one that anyone may be in.
const MAX_PAGES: usize = 20;
const AT_ONCE: usize = 8;

#[derive(Deserialize)]
struct Info {
    channel: Kind,
}

#[derive(Deserialize)]
struct Kind {
    is_private: Option<bool>,
    #[serde(default)]
    is_mpim: bool,
    /// With other organisations, or with other workspaces of this one.
    #[serde(default)]
    is_shared: bool,
    #[serde(default)]
    is_ext_shared: bool,
}

#[derive(Deserialize)]
struct Page<T> {
    members: Vec<T>,
    #[serde(default)]
    response_metadata: Cursor,
}

#[derive(Default, Deserialize)]
struct Cursor {
    #[serde(default)]
    next_cursor: String,
}

impl Slack {
    pub async fn readers_of(&self, channel: &str) -> Result<Readers, Failure> {
        let form = [("channel", channel)];
        let (Info { channel: kind }, ids) = tokio::try_join!(
            self.api.call("conversations.info", &form),
            self.pages("conversations.members", &form)
        )?;
        let Some(ids) = ids else { return Ok(Readers::new(Vec::new(), OtherReaders::Anyone)) };
        self.learn_of(&ids).await?;
        let authors = stream::iter(ids).map(async |id: String| self.author(&id).await);
        let people: Vec<Author> = authors.buffered(AT_ONCE).try_collect().await?;
        let others = match kind {
            Kind { is_private: Some(false), is_mpim: false, is_shared: false, is_ext_shared: false } => {
                OtherReaders::Team
            }
            Kind { is_private: Some(true), .. } | Kind { is_mpim: true, .. } => OtherReaders::Nobody,
            _ => OtherReaders::Anyone,
        };
        Ok(Readers::new(people, others))
    }

    /// All of a list of members. `None` if it is too long.
    pub async fn pages<T: serde::de::DeserializeOwned>(
        &self,
        method: &str,
        form: &[(&str, &str)],
    ) -> Result<Option<Vec<T>>, Failure> {
        let (mut all, mut cursor) = (Vec::new(), String::new());
        for _ in 0..MAX_PAGES {
            let mut form = [form, &[("limit", PAGE)]].concat();
            form.extend((!cursor.is_empty()).then_some(("cursor", cursor.as_str())));
            let page: Page<T> = self.api.call(method, &form).await?;
            all.extend(page.members);
            cursor = page.response_metadata.next_cursor;
            if cursor.is_empty() {
                return Ok(Some(all));
            }
        }
        Ok(None)
    }
}
