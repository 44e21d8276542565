//! What the model writes. Each text and each call has a word of its own, by which it is traced.

use baton_ports::model::{Reply, Request, ToolCall, Turn};
use baton_store::{Cause, Run};
use serde_json::{Value, json};

use super::hostile;
use crate::dice::Dice;
use crate::fleet::{BOTS, SECRET};
use crate::rules::Meant;
use crate::world::World;

/// How often each is called, where it is offered.
const CALLS: [(usize, &str); 12] = [
    (4, "send"),
    (5, "handoff"),
    (6, "delegate"),
    (2, "follow_up"),
    (2, "board"),
    (1, "routines"),
    (3, "remember"),
    (2, "recall"),
    (3, "search"),
    (3, "browse"),
    (2, "files"),
    (7, "shell"),
];

pub struct Writer<'a> {
    pub world: &'a World,
    pub run: &'a Run,
    pub request: &'a Request,
    pub dice: &'a mut Dice,
    /// Of the conversation's requests.
    pub nth: usize,
    /// Those made up for this reply so far.
    pub words: usize,
}

impl Writer<'_> {
    pub fn reply(mut self) -> Reply {
        let zeal = self.world.state().weather.zeal;
        let mut calls = Vec::new();
        if let Some(script) = self.world.script {
            let word = self.word();
            calls.extend(script(self.run, &word).map(|(tool, arguments)| self.call(tool, &word, &arguments)));
        } else if self.offers("verdict") && self.dice.chance(70) {
            let (word, passed) = (self.word(), self.dice.chance(70));
            calls.push(self.call("verdict", &word, &json!({ "passed": passed, "reason": word })));
        } else if self.dice.chance(zeal) && self.run.cause != Cause::Compact {
            let count = self.dice.pick(&[1, 1, 1, 2, 3]);
            calls.extend((0..count).map(|_| self.random_call()));
        }
        let text = if calls.is_empty() { self.final_text() } else { self.aside() };
        Reply { text, calls, ..Reply::default() }
    }

    pub fn blunder(mut self) -> Reply {
        let (name, arguments) = self.dice.pick(&[
            ("shell", r#"{"command": "cut of"#),
            ("shell", "[]"),
            ("send", r#"{"text": {}}"#),
            ("handoff", r#"{"to": "nobody", "note": ""}"#),
            ("delegate", r#"{"goal": "", "deadline": "yesterday"}"#),
            ("board", r#"{"action": "done", "id": -1}"#),
            ("teleport", "{}"),
        ]);
        let call = ToolCall { id: self.word(), name: name.to_owned(), arguments: arguments.to_owned() };
        Reply { calls: vec![call], ..Reply::default() }
    }

    fn offers(&self, tool: &str) -> bool {
        self.request.tools.iter().any(|offered| offered.name == tool)
    }

    fn word(&mut self) -> String {
        self.words += 1;
        format!("c{}n{}w{}", self.run.conversation, self.nth, self.words)
    }

    fn mean(&self, word: &str, meant: Meant) {
        let witness = &mut self.world.state().witness;
        witness.words.insert(word.to_owned(), (self.run.id, meant));
        witness.flows.note(word, self.run.id);
    }

    fn final_text(&mut self) -> String {
        if let Some(sent) = self.just_sent().filter(|_| self.dice.chance(40)) {
            return sent;
        }
        let word = self.word();
        self.mean(&word, Meant::Final);
        if self.world.script.is_some() || self.run.cause == Cause::Compact {
            return word;
        }
        if self.is_long() {
            // The second is too long to be posted whole.
            return format!("{word}{}", " and so on".repeat(self.dice.pick(&[45, 70])));
        }
        match self.dice.below(14) {
            0 => String::new(),
            1 => format!("{word} I'll get back to you in 10 minutes."),
            2 => format!("{word} @scout @lead over to you"),
            3 => format!("{word} first | {word} second"),
            4 => format!("{word} {SECRET}"),
            5 | 6 if matches!(self.run.cause, Cause::Task { .. }) => format!("{word} {}", hostile()),
            _ => word,
        }
    }

    /// The text of a `send` to this thread, if that is the last thing that happened.
    fn just_sent(&self) -> Option<String> {
        let [.., Turn::Assistant { calls, .. }, Turn::ToolResult { is_error: false, .. }] =
            self.request.turns.as_slice()
        else {
            return None;
        };
        let call = calls.first().filter(|call| call.name == "send")?;
        let arguments: Value = serde_json::from_str(&call.arguments).ok()?;
        arguments["text"].as_str().filter(|_| arguments["to"].is_null()).map(str::to_owned)
    }

    /// What it says on its way to a call. An announcement is for nobody, but a long text may be its answer.
    fn aside(&mut self) -> String {
        let word = self.word();
        if self.is_long() {
            self.mean(&word, Meant::Final);
            return format!("{word}{}", " let me see".repeat(45));
        }
        self.mean(&word, Meant::Private);
        format!("Let me check {word}")
    }

    fn is_long(&mut self) -> bool {
        self.dice.chance(self.world.state().weather.long_texts)
    }

    fn random_call(&mut self) -> ToolCall {
        // Now and then it tries what it was not given.
        let tries = self.dice.chance(12);
        let offered: Vec<_> = CALLS.into_iter().filter(|(_, tool)| tries || self.offers(tool)).collect();
        let tool = self.dice.weighted(if offered.is_empty() { &CALLS } else { &offered[..] });
        let word = self.word();
        let arguments = arguments(tool, &word, self.dice);
        self.call(tool, &word, &arguments)
    }

    fn call(&self, tool: &str, word: &str, arguments: &Value) -> ToolCall {
        let meant = match tool {
            "send" if !arguments["to"].is_null() => Meant::Elsewhere,
            "send" | "handoff" => Meant::Sent,
            _ => Meant::Private,
        };
        self.mean(word, meant);
        ToolCall { id: word.to_owned(), name: tool.to_owned(), arguments: arguments.to_string() }
    }
}

fn arguments(tool: &str, word: &str, dice: &mut Dice) -> Value {
    let (bot, task) = (dice.pick(&BOTS), 1 + dice.below(4));
    match tool {
        "send" => match dice.below(6) {
            0 => json!({ "text": word, "to": dice.pick(&["team", "ann"]) }),
            1 => json!({ "text": word, "choices": ["Yes", "!stop all"] }),
            _ => json!({ "text": word }),
        },
        "remember" => json!({ "text": format!("{word} please") }),
        "recall" => json!({ "query": "please" }),
        "handoff" => json!({ "to": bot, "note": word }),
        "delegate" => {
            let mut arguments = json!({ "goal": word });
            if dice.chance(50) {
                arguments["to"] = bot.into()
            } else {
                arguments["tools"] = json!([dice.pick(&["search", "files", "shell"]), "delegate"])
            }
            for (key, value) in
                [("deadline", json!("3m")), ("verifier", json!(dice.pick(&BOTS))), ("after", json!([task]))]
            {
                if dice.chance(20) {
                    arguments[key] = value;
                }
            }
            arguments
        }
        "follow_up" => {
            json!({ "note": word, "deadline": dice.pick(&["2m", "2h"]), "webhook": dice.pick(&["", "ci"]) })
        }
        "board" => {
            let action = dice.pick(&["show", "add", "change", "message", "done", "stop"]);
            json!({ "action": action, "id": task, "text": word, "owner": dice.pick(&[bot, "bob"]) })
        }
        "routines" => {
            json!({ "action": dice.pick(&["create", "create", "run", "delete"]), "name": "own", "prompt": word, "every": "1h" })
        }
        "shell" => {
            json!({ "command": format!("{} {word}", dice.pick(&["make", "make", "deploy", "deploy", "wipe"])) })
        }
        _ => json!({ "command": word }),
    }
}
