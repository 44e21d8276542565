//! Which of a room's events are news: those after the cursor, and after the bot's arrival.

use baton_protocol::AdapterError;
use matrix_sdk::Room;
use matrix_sdk::deserialized_responses::TimelineEvent;
use matrix_sdk::room::MessagesOptions;

use crate::adapter::Matrix;
use crate::errors::{from_sdk, unless_refused};
use crate::read::{PAGE, RoomEvent};

/// Per room and gap.
const MOST_PAGES: usize = 100;

impl Matrix {
    /// The events between two sync tokens, oldest first. A sync leaves out all but the latest.
    pub(super) async fn read_back(
        &self,
        room: &Room,
        from: &str,
        to: &str,
    ) -> Result<Vec<RoomEvent>, AdapterError> {
        let mut newest_first = Vec::new();
        let mut next = Some(from.to_owned());
        for _ in 0..MOST_PAGES {
            let Some(from) = next.take() else { break };
            let mut options = MessagesOptions::backward().from(from.as_str());
            (options.to, options.limit) = (Some(to.to_owned()), PAGE.into());
            let Some(page) = unless_refused(room.messages(options).await.map_err(from_sdk))? else {
                self.host.skipped("unreadable gap");
                break;
            };
            if self.take_until_arrival(page.chunk.iter(), &mut newest_first) {
                break;
            }
            next = page.end.filter(|end| *end != from);
        }
        if next.is_some() {
            tracing::warn!(room = %room.room_id(), read = newest_first.len(), "missed too much; passing over the oldest");
            self.host.skipped("overlong gap");
        }
        newest_first.reverse();
        Ok(newest_first)
    }

    pub(super) fn since_arrival(&self, timeline: &[TimelineEvent]) -> Vec<RoomEvent> {
        let mut events = Vec::new();
        self.take_until_arrival(timeline.iter().rev(), &mut events);
        events.reverse();
        events
    }

    /// Says whether the arrival was reached.
    fn take_until_arrival<'a>(
        &self,
        newest_first: impl Iterator<Item = &'a TimelineEvent>,
        taken: &mut Vec<RoomEvent>,
    ) -> bool {
        for event in newest_first {
            match RoomEvent::parse(event) {
                Some(event) if self.is_arrival(&event) => return true,
                Some(event) => taken.push(event),
                None => self.host.skipped("malformed event"),
            }
        }
        false
    }

    /// The bot's invitation, or its join where there was none.
    fn is_arrival(&self, event: &RoomEvent) -> bool {
        let before = event.unsigned["prev_content"]["membership"].as_str();
        event.kind == "m.room.member"
            && event.state_key.as_deref() == Some(self.user.as_str())
            && matches!(event.content["membership"].as_str(), Some("invite" | "join"))
            && !matches!(before, Some("invite" | "join"))
    }
}
