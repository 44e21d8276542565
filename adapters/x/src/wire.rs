//! What X's answers look like, in both of its spellings, and how to ask for them.

use baton_protocol::{Host, Money};
use serde::Deserialize;
use serde_json::Value;

use crate::Spelling;
use crate::fees::{READ_MEDIA, READ_POST, READ_USER, Resource};

/// The answer to any read. Items stay JSON until asked for, so that one odd item spoils no other.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Page {
    data: Value,
    pub includes: Includes,
    pub errors: Vec<Problem>,
    pub meta: Meta,
}

impl Page {
    pub fn items<T: for<'a> Deserialize<'a>>(&self, host: &dyn Host) -> Vec<T> {
        let parsed = self
            .raw()
            .iter()
            .map(|item| T::deserialize(item).inspect_err(|_| host.skipped("malformed item")));
        parsed.flatten().collect()
    }

    /// The ids of all items, malformed ones included.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.raw().iter().filter_map(|item| item.get("id")?.as_str())
    }

    /// A field of the one item that a write answers with.
    pub fn field(&self, name: &str) -> Option<&str> {
        self.data.get(name)?.as_str()
    }

    /// Everything on the page that X bills, given what its items are.
    pub fn billed(&self, items: Resource) -> Vec<(Resource, &str)> {
        let Includes { users, media, posts, .. } = &self.includes;
        (self.ids().map(|id| (items, id)))
            .chain(users.iter().map(|user| (Resource::User, user.id.as_str())))
            .chain(media.iter().map(|media| (Resource::Media, media.media_key.as_str())))
            .chain(posts.iter().map(|post| (Resource::Post, post.id.as_str())))
            .collect()
    }

    fn raw(&self) -> &[Value] {
        match &self.data {
            Value::Null => &[],
            Value::Array(items) => items,
            item => std::slice::from_ref(item),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Meta {
    pub next_token: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Includes {
    pub users: Vec<User>,
    pub media: Vec<Media>,
    pub polls: Vec<Poll>,
    #[serde(alias = "tweets")]
    posts: Vec<Identified>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Problem {
    #[serde(rename = "type")]
    kind: String,
    pub resource_id: String,
}

impl Problem {
    /// Deleted, or hidden by a suspension or by its author.
    pub fn is_removal(&self) -> bool {
        ["resource-not-found", "resource-unavailable", "not-authorized-for-resource"]
            .iter()
            .any(|kind| self.kind.ends_with(kind))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Identified {
    pub id: String,
}

#[derive(Clone, Default, Deserialize, serde::Serialize)]
#[serde(default)]
pub(crate) struct User {
    pub id: String,
    pub username: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Media {
    pub media_key: String,
    pub url: Option<String>,
    pub preview_image_url: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Tweet {
    pub id: String,
    pub text: String,
    #[serde(default)]
    pub author_id: String,
    pub created_at: Option<String>,
    pub conversation_id: Option<String>,
    pub in_reply_to_user_id: Option<String>,
    pub display_text_range: Option<(usize, usize)>,
    #[serde(default)]
    pub entities: Entities,
    #[serde(default)]
    pub attachments: Attachments,
    #[serde(alias = "note_tweet")]
    pub note_post: Option<Note>,
    #[serde(default, alias = "referenced_tweets")]
    referenced_posts: Vec<Reference>,
    #[serde(default, alias = "edit_history_tweet_ids")]
    pub edit_history_post_ids: Vec<String>,
}

impl Tweet {
    /// Each edit gets a new id; this one stays.
    pub fn first_id(&self) -> &str {
        self.edit_history_post_ids.first().unwrap_or(&self.id)
    }

    pub fn parent(&self) -> Option<&str> {
        self.reference("replied_to")
    }

    pub fn quoted(&self) -> Option<&str> {
        self.reference("quoted")
    }

    pub fn is_repost(&self) -> bool {
        self.reference("retweeted").or(self.reference("reposted")).is_some()
    }

    fn reference(&self, kind: &str) -> Option<&str> {
        self.referenced_posts.iter().find(|it| it.kind == kind).map(|it| it.id.as_str())
    }
}

#[derive(Deserialize)]
struct Reference {
    #[serde(rename = "type")]
    kind: String,
    id: String,
}

/// The whole of a long post.
#[derive(Deserialize)]
pub(crate) struct Note {
    pub text: String,
    #[serde(default)]
    pub entities: Entities,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Entities {
    pub mentions: Vec<Handle>,
    pub urls: Vec<Link>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Handle {
    pub start: usize,
    pub username: String,
    pub id: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Link {
    pub url: String,
    pub expanded_url: Option<String>,
    pub media_key: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Attachments {
    pub media_keys: Vec<String>,
    pub poll_ids: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Poll {
    pub id: String,
    pub options: Vec<PollOption>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct PollOption {
    pub label: String,
}

#[derive(Deserialize)]
pub(crate) struct DmEvent {
    pub id: String,
    #[serde(default)]
    pub text: String,
    pub sender_id: String,
    pub dm_conversation_id: String,
    pub created_at: Option<String>,
    #[serde(default)]
    pub entities: Entities,
    #[serde(default)]
    pub attachments: Attachments,
}

/// Ids sort as numbers, not as text.
pub(crate) fn order(id: &str) -> u64 {
    id.parse().unwrap_or(0)
}

/// What to ask about each post, and the most that one post can then cost.
#[derive(Clone, Copy)]
pub(crate) struct Fields {
    pub query: &'static [(&'static str, &'static str)],
    pub most: Money,
}

impl Fields {
    pub const IDS: Self = Self { query: &[], most: READ_POST };

    /// With its author and up to four images.
    pub fn everything(spelling: Spelling) -> Self {
        let most = READ_POST + READ_USER + READ_MEDIA * 4;
        match spelling {
            Spelling::Tweet => Self {
                query: &[
                    (
                        "tweet.fields",
                        "author_id,conversation_id,created_at,referenced_tweets,entities,note_tweet,\
                         display_text_range,in_reply_to_user_id,attachments",
                    ),
                    ("expansions", "author_id,attachments.media_keys,attachments.poll_ids"),
                    ("media.fields", "url,preview_image_url"),
                ],
                most,
            },
            // Here references are expansions, which bring the parent, its author and the quoted post.
            Spelling::Post => Self {
                query: &[
                    (
                        "post.fields",
                        "conversation_id,created_at,entities,note_post,display_text_range,attachments",
                    ),
                    (
                        "expansions",
                        "author_id,referenced_posts,in_reply_to_user_id,edit_history_post_ids,\
                         attachments.media_keys,attachments.poll_ids",
                    ),
                    ("media.fields", "url,preview_image_url"),
                ],
                most: most + READ_POST * 2 + READ_USER,
            },
        }
    }

    /// Only what it replies to.
    pub fn references(spelling: Spelling) -> Self {
        match spelling {
            Spelling::Tweet => Self { query: &[("tweet.fields", "referenced_tweets")], most: READ_POST },
            Spelling::Post => Self { query: &[("expansions", "referenced_posts")], most: READ_POST * 3 },
        }
    }
}
