//! Gathers a demonstration, and draws each step's checks from what changed after it.

use std::collections::HashSet;
use std::time::Duration;

use tokio::time::Instant;

use crate::screen::Screen;
use crate::secrets::{MASK, Scrubber};
use crate::teach::{Check, Deed, Demonstration, NamedInput, Step, Target, path};
use crate::tree::{Node, Tree};

const MAX_TIME: Duration = Duration::from_secs(10 * 60);

pub(crate) struct Recorder {
    until: Instant,
    demonstration: Demonstration,
    /// The page that is open, until the first step. A person who then goes elsewhere does not start there.
    start: Option<String>,
    /// The page before the last step.
    before: Sight,
    latest: Sight,
}

#[derive(Clone, Default)]
struct Sight {
    path: String,
    names: HashSet<String>,
}

impl Recorder {
    pub fn new(tree: &Tree) -> Self {
        let (until, demonstration) = (Instant::now() + MAX_TIME, Demonstration::default());
        let start = Some(tree.url.clone()).filter(|url| url.starts_with("http"));
        Self { until, demonstration, start, before: Sight::default(), latest: Sight::default() }
    }

    pub fn is_on(&self) -> bool {
        Instant::now() < self.until && self.demonstration.steps.len() < Screen::MAX_STEPS
    }

    pub fn steps(&self) -> usize {
        self.demonstration.steps.len()
    }

    pub fn stop(&mut self) {
        self.until = Instant::now();
    }

    pub fn add(&mut self, deed: Deed) {
        if let Some(start) = self.start.take().filter(|_| !matches!(deed, Deed::Open(_))) {
            self.demonstration.steps.push(Step { deed: Deed::Open(start), checks: Vec::new() });
        }
        self.before = self.latest.clone();
        self.demonstration.steps.push(Step { deed, checks: Vec::new() });
    }

    /// A field that was typed in, or else a list that was chosen from.
    pub fn fill(&mut self, target: Target, example: Option<String>, typed: bool) {
        let Demonstration { inputs, steps } = &mut self.demonstration;
        // Going on with the same field corrects its value. A secret stays one, even if the page now shows it.
        if let Some(Deed::Type { target: last, .. } | Deed::Select { target: last, .. }) =
            steps.last().map(|step| &step.deed)
            && *last == target
            && let Some(input) = inputs.last_mut()
        {
            input.example = input.example.take().and(example);
            return;
        }
        let label = target.name.to_lowercase();
        let words: Vec<_> =
            label.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).take(4).collect();
        let stem = if words.is_empty() { "text".into() } else { words.join("_") };
        let mut names = (1..).map(|count| if count == 1 { stem.clone() } else { format!("{stem}_{count}") });
        let input = names.find(|name| inputs.iter().all(|input| input.name != *name)).unwrap_or_default();
        inputs.push(NamedInput { name: input.clone(), example });
        self.add(if typed { Deed::Type { input, target } } else { Deed::Select { input, target } });
    }

    /// Takes `tree` for what the last step led to.
    pub fn see(&mut self, tree: &Tree) {
        let names = tree.nodes.iter().map(|node| node.name.clone()).collect();
        self.latest = Sight { path: path(&tree.url), names };
        let moved = self.latest.path != self.before.path && self.is_lasting(&self.latest.path);
        let is_new = |node: &&Node| !self.before.names.contains(&node.name) && self.is_lasting(&node.name);
        let sign = ["heading", "dialog", "button", "text"]
            .iter()
            .find_map(|role| tree.nodes.iter().filter(|node| node.role == *role).find(is_new));
        let shows = sign.map(|node| Check::Shows(tree.target(node)));
        // What typing brings up, such as suggestions, depends on the value.
        if let Some(step) = self.demonstration.steps.last_mut()
            && !matches!(step.deed, Deed::Type { .. } | Deed::Select { .. })
        {
            step.checks =
                moved.then(|| Check::Path(self.latest.path.clone())).into_iter().chain(shows).collect();
        }
    }

    /// Whether `text` is likely to be the same next time: no number, and nothing that the person entered.
    fn is_lasting(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let mut examples = self.demonstration.inputs.iter().filter_map(|input| input.example.as_ref());
        (1..=100).contains(&text.len())
            && !text.contains(|letter: char| letter.is_ascii_digit())
            && !text.contains(MASK)
            && !examples.any(|example| !example.is_empty() && text.contains(&example.to_lowercase()))
    }

    /// A password may also have been typed into the wrong field, or into an address.
    pub fn shown(&self, scrubber: &Scrubber) -> Demonstration {
        let mut shown = self.demonstration.clone();
        for input in &mut shown.inputs {
            input.example = input.example.take().filter(|example| scrubber.scrub(example) == *example);
        }
        for step in &mut shown.steps {
            if let Deed::Open(url) = &mut step.deed {
                *url = scrubber.scrub(url);
            }
        }
        shown
    }
}
