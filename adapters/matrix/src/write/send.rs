//! Sends that are safe to repeat.
//!
//! The delivery's key is the transaction id, so the server takes a repeat for the first attempt.
//! It forgets those ids after a day, and with the device, so the key is also in the message.

use std::time::Duration;

use baton_protocol::{AdapterError, Delivery, PostId, SendOutcome};
use futures::future::BoxFuture;
use matrix_sdk::Room;
use matrix_sdk::room::MessagesOptions;
use serde_json::{Value, json};

use super::{MARK, marked, offer_choices, text};
use crate::adapter::Matrix;
use crate::errors::from_sdk;
use crate::files;
use crate::read::{PAGE, RoomEvent};

/// How far the server's clock may be behind ours.
const CLOCK_SKEW: Duration = Duration::from_secs(600);
const MOST_PAGES: usize = 20;

impl Matrix {
    pub fn deliver<'a>(&'a self, delivery: &'a Delivery) -> BoxFuture<'a, SendOutcome> {
        Box::pin(async move {
            let (room, content) = match self.prepare(delivery).await {
                Ok(prepared) => prepared,
                Err(error) => return not_sent(error),
            };
            let sending =
                room.send_raw("m.room.message", content).with_transaction_id(delivery.key.as_str().into());
            match sending.await.map_err(from_sdk) {
                Ok(sent) => {
                    let post = PostId::new(sent.response.event_id.as_str());
                    offer_choices(&room, &post, &delivery.part).await;
                    SendOutcome::Sent(post)
                }
                Err(AdapterError::Transient(reason)) => SendOutcome::Unknown(reason),
                Err(error) => not_sent(error),
            }
        })
    }

    async fn prepare(&self, delivery: &Delivery) -> Result<(Room, Value), AdapterError> {
        self.vault.check()?;
        let room = self.room_to_write_in(&delivery.address).await?;
        let mut content = match delivery.part.files.first() {
            Some(file) => files::upload(&room, file).await?,
            None => text(&delivery.address, &delivery.part),
        };
        if let Some(root) = &delivery.address.thread {
            // Clients that know no threads show it as a reply.
            let parent = delivery.in_reply_to.as_ref().map_or(root.as_str(), PostId::as_str);
            content["m.relates_to"] = json!({
                "rel_type": "m.thread",
                "event_id": root,
                "is_falling_back": true,
                "m.in_reply_to": { "event_id": parent },
            });
        }
        Ok((room, marked(content, delivery.key.as_str())))
    }

    pub fn look_for<'a>(
        &'a self,
        delivery: &'a Delivery,
    ) -> BoxFuture<'a, Result<Option<PostId>, AdapterError>> {
        Box::pin(async move {
            let room = self.room(&delivery.address)?;
            let earliest = (delivery.first_tried - CLOCK_SKEW).millis();
            let mut from = None;
            for _ in 0..MOST_PAGES {
                let mut options = MessagesOptions::backward();
                (options.from, options.limit) = (from, PAGE.into());
                options.filter.senders = Some(vec![self.user.clone()]);
                let page = room.messages(options).await.map_err(from_sdk)?;
                for event in page.chunk.iter().filter_map(RoomEvent::parse) {
                    let keys = [&event.content[MARK], &event.unsigned["transaction_id"]];
                    if event.sender == self.user && keys.iter().any(|key| *key == delivery.key.as_str()) {
                        let post = PostId::new(event.event_id.as_str());
                        offer_choices(&room, &post, &delivery.part).await;
                        return Ok(Some(post));
                    }
                    if event.origin_server_ts < earliest {
                        return Ok(None);
                    }
                }
                from = page.end;
                if from.is_none() {
                    break;
                }
            }
            Ok(None)
        })
    }
}

fn not_sent(error: AdapterError) -> SendOutcome {
    match error {
        AdapterError::Refused(reason) => SendOutcome::Refused(reason),
        AdapterError::RateLimited(wait) => {
            SendOutcome::Retry { after: Some(wait), reason: error.to_string() }
        }
        other => SendOutcome::Retry { after: None, reason: other.to_string() },
    }
}
