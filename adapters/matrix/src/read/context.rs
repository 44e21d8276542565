//! What came before a post: its thread, or else the chain of posts that it replies to.

use baton_protocol::Extra;
use baton_protocol::{AdapterError, Address, Post, PostId};
use futures::future::BoxFuture;
use matrix_sdk::Room;
use matrix_sdk::room::{IncludeRelations, RelationsOptions};
use matrix_sdk::ruma::EventId;
use matrix_sdk::ruma::events::relation::RelationType;

use super::{PAGE, RoomEvent};
use crate::adapter::Matrix;
use crate::errors::{from_sdk, parse_id, unless_refused};

const MOST_PAGES: usize = 20;
/// Each link costs a request.
const LONGEST_CHAIN: usize = 20;

impl Matrix {
    pub fn context<'a>(
        &'a self,
        address: &'a Address,
        post: &'a PostId,
        limit: usize,
    ) -> BoxFuture<'a, Result<Vec<Post>, AdapterError>> {
        Box::pin(async move {
            let (room, post) = (self.room(address)?, parse_id::<&EventId>(post.as_str())?);
            let mut newest_first = match address.thread.as_deref().filter(|root| *root != post.as_str()) {
                _ if limit == 0 => Vec::new(),
                Some(root) => self.thread(&room, parse_id(root)?, post, limit).await?,
                None => self.chain(&room, post, limit).await?,
            };
            newest_first.reverse();
            Ok(newest_first)
        })
    }

    async fn thread(
        &self,
        room: &Room,
        root: &EventId,
        post: &EventId,
        limit: usize,
    ) -> Result<Vec<Post>, AdapterError> {
        let opening = match fetch(room, root).await? {
            Some(event) => self.as_it_reads(room, &event).await?,
            None => None,
        };
        let wanted = limit.saturating_sub(usize::from(opening.is_some()));
        let (mut posts, mut is_past_post, mut from) = (Vec::new(), false, None);
        for _ in 0..MOST_PAGES {
            let options = RelationsOptions {
                from,
                limit: Some(PAGE.into()),
                include_relations: IncludeRelations::RelationsOfType(RelationType::Thread),
                ..RelationsOptions::default()
            };
            let page = room.relations(root.to_owned(), options).await.map_err(from_sdk);
            let Some(page) = unless_refused(page)? else { break };
            for event in page.chunk.iter().filter_map(RoomEvent::parse) {
                if event.event_id == post {
                    (posts, is_past_post) = (Vec::new(), true);
                } else if posts.len() < wanted {
                    posts.extend(self.as_it_reads(room, &event).await?);
                }
            }
            from = page.next_batch_token;
            if from.is_none() || is_past_post && posts.len() == wanted {
                break;
            }
        }
        posts.extend(opening);
        Ok(posts)
    }

    async fn chain(&self, room: &Room, post: &EventId, limit: usize) -> Result<Vec<Post>, AdapterError> {
        let mut posts = Vec::new();
        let mut link = fetch(room, post).await?;
        for _ in 0..limit.min(LONGEST_CHAIN) {
            let Some(parent) = link.as_ref().and_then(RoomEvent::replies_to) else { break };
            link = fetch(room, parent).await?;
            if let Some(event) = &link {
                posts.extend(self.as_it_reads(room, event).await?);
            }
        }
        Ok(posts)
    }

    /// A post in a thread names the one before it only for clients that know no threads.
    pub(super) async fn replied_to(
        &self,
        room: &Room,
        event: &RoomEvent,
    ) -> Result<Option<Extra>, AdapterError> {
        let is_meant = event.content["m.relates_to"]["is_falling_back"] != true;
        let Some(target) = event.replies_to().filter(|_| is_meant) else { return Ok(None) };
        let Some(target) = fetch(room, target).await? else { return Ok(None) };
        Ok(self.as_it_reads(room, &target).await?.and_then(|target| Extra::replied_to(&target)))
    }

    async fn as_it_reads(&self, room: &Room, event: &RoomEvent) -> Result<Option<Post>, AdapterError> {
        if !event.is_post() {
            return Ok(None);
        }
        self.post(room, event, event.latest_content()).await
    }
}

/// `None` where the room's history is hidden from the bot.
async fn fetch(room: &Room, id: &EventId) -> Result<Option<RoomEvent>, AdapterError> {
    Ok(unless_refused(room.event(id, None).await.map_err(from_sdk))?.as_ref().and_then(RoomEvent::parse))
}
