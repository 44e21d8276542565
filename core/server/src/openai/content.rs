//! Joins all that an exchange says into the one text that a completion has.

use baton_service::api::{Activity, Outcome};

use crate::Streamed;

pub struct Content {
    in_room: bool,
    /// Who spoke last.
    speaker: Option<String>,
    streamed: Option<Streamed>,
    has_message: bool,
}

impl Content {
    pub fn new(in_room: bool) -> Self {
        Self { in_room, speaker: None, streamed: None, has_message: false }
    }

    /// Gives the text to append.
    pub fn add(&mut self, activity: &Activity) -> String {
        match activity {
            Activity::Text { by, text, .. } => {
                let (opening, streamed) = match self.streamed.take().filter(|streamed| streamed.is_by(by)) {
                    Some(streamed) => (String::new(), streamed),
                    None => (self.open(by.bot.as_str()), Streamed::new(by)),
                };
                opening + self.streamed.insert(streamed).push(text)
            }
            Activity::Message { message, .. } => {
                self.has_message = true;
                let mut text = match self.streamed.take().and_then(|streamed| streamed.rest(message)) {
                    Some(rest) => rest.to_owned(),
                    None => self.open(&message.from) + &message.text,
                };
                // A completion has no attachments.
                text.extend(
                    message.files.iter().map(|file| format!("\n{}: /v1/files/{}", file.name, file.id)),
                );
                text
            }
            // What was sent cannot be taken back, so it stays as a paragraph of its own.
            Activity::Retract { by } => {
                self.streamed.take_if(|streamed| streamed.is_by(by));
                String::new()
            }
            _ => String::new(),
        }
    }

    /// Gives the last text, so that unfinished work never looks like an empty answer.
    pub fn end(&mut self, outcome: Outcome) -> String {
        let notice = match outcome {
            Outcome::Stopped => "The work was stopped.",
            Outcome::Waiting if !self.has_message => "The work is waiting. Its answer will be in the thread.",
            _ => return String::new(),
        };
        self.open("baton") + notice
    }

    /// A stream cannot know whether others will speak, so names begin with the second speaker.
    fn open(&mut self, speaker: &str) -> String {
        match self.speaker.replace(speaker.to_owned()) {
            None => String::new(),
            Some(last) if self.in_room && last != speaker => format!("\n\n{speaker}: "),
            Some(_) => "\n\n".to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use baton_service::api::{MessageView, Place, RunId, Source, Speaker, TriggerId};

    use super::*;

    fn by(bot: &str) -> Speaker {
        let place = Place { platform: "api".into(), to: "team".into(), thread: None, person: None };
        Speaker { place, run: RunId(1), trigger: TriggerId(1), bot: bot.into() }
    }

    fn piece(text: &str) -> Activity {
        Activity::Text { by: by("lead"), text: text.into(), at: 0 }
    }

    fn message(from: &str, text: &str) -> Activity {
        let message = MessageView {
            id: String::new(),
            from: from.into(),
            text: text.into(),
            source: Source::Bot,
            time: String::new(),
            trigger: None,
            files: Vec::new(),
        };
        Activity::Message { place: by(from).place, message }
    }

    fn joined(in_room: bool, activities: &[Activity]) -> String {
        let mut content = Content::new(in_room);
        activities.iter().map(|activity| content.add(activity)).collect()
    }

    #[test]
    fn streamed_text_is_not_repeated_by_its_message() {
        let whole = message("lead", "Grüß dich.");
        assert_eq!(joined(false, &[piece("Grüß "), piece("dich.\n\n"), whole.clone()]), "Grüß dich.");
        assert_eq!(joined(false, &[piece("Grü"), whole]), "Grüß dich.");
        assert_eq!(joined(false, &[piece("One. Two. Thr"), message("lead", "One. Two…")]), "One. Two. Thr");
    }

    #[test]
    fn a_streamed_answer_that_was_cut_gets_its_sign() {
        let cut = message("lead", &format!("One.{}", baton_service::CUT_SIGN));
        assert_eq!(joined(false, &[piece("One. Tw"), cut]), format!("One. Tw{}", baton_service::CUT_SIGN));
    }

    #[test]
    fn an_answer_with_pieces_missing_is_given_again_whole() {
        let activities = [piece("One "), piece("three"), message("lead", "One two three")];
        assert_eq!(joined(false, &activities), "One three\n\nOne two three");
    }

    #[test]
    fn retracted_text_does_not_run_into_what_follows() {
        let retract = Activity::Retract { by: by("lead") };
        let activities = [piece("Let me look"), retract, piece("It is 4."), message("lead", "It is 4.")];
        assert_eq!(joined(false, &activities), "Let me look\n\nIt is 4.");
    }

    #[test]
    fn a_room_names_each_new_speaker() {
        let activities =
            [message("lead", "Over to you."), message("scout", "One."), message("scout", "Two.")];
        assert_eq!(joined(true, &activities), "Over to you.\n\nscout: One.\n\nTwo.");
        assert_eq!(joined(false, &activities), "Over to you.\n\nOne.\n\nTwo.");
    }
}
