//! For tests in which bots and their helpers work side by side.

use std::collections::VecDeque;

use baton_service::api::{TaskFilter, TaskState, TaskView};
use serde_json::Value;

use super::model::{Models, Seen, Step, calls, says};
use super::world::World;

pub fn delegates(arguments: Value) -> Step {
    calls("delegate", arguments)
}

impl Seen {
    pub fn is_helper(&self) -> bool {
        self.request.system.starts_with("You are a helper")
    }

    /// The first line of a task's goal, fenced or not.
    pub fn goal(&self) -> String {
        self.text().lines().skip(1).find(|line| !line.starts_with("<data ")).unwrap_or_default().to_owned()
    }

    /// `part` is a bot's name, or words of a helper's goal.
    fn plays(&self, part: &str) -> bool {
        if self.is_helper() { self.goal().contains(part) } else { self.bot() == part }
    }
}

impl Models {
    /// A script for each bot, by its name, and for each helper, by words of its goal. Whoever has
    /// no step left says nothing.
    pub fn cast<const N: usize>(&self, parts: [(&'static str, Vec<Step>); N]) {
        let mut parts = parts.map(|(part, steps)| (part, VecDeque::from(steps)));
        self.answer(move |seen| {
            let steps = parts.iter_mut().find(|(part, _)| seen.plays(part));
            steps.and_then(|(_, steps)| steps.pop_front()).unwrap_or_else(|| says(""))
        });
    }

    pub fn seen_by(&self, part: &str) -> Vec<Seen> {
        self.seen().into_iter().filter(|seen| seen.plays(part)).collect()
    }

    pub fn last_by(&self, part: &str) -> Seen {
        self.seen_by(part).pop().expect("it made a request")
    }
}

impl World {
    /// Every task, oldest first.
    pub async fn tasks(&self) -> Vec<TaskView> {
        let mut tasks = self.engine.tasks(&TaskFilter::default()).await.expect("the tasks");
        tasks.reverse();
        tasks
    }

    pub async fn task_states(&self) -> Vec<TaskState> {
        self.tasks().await.iter().map(|task| task.state).collect()
    }

    /// Says something to a bot or room, and gives the last thing said in return.
    pub async fn ask(&self, to: &str, text: &str) -> String {
        self.say(to, text).await;
        self.last_reply(to).await
    }

    pub async fn last_reply(&self, to: &str) -> String {
        self.replies(to).await.pop().expect("a reply")
    }
}
