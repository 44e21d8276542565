//! Does again what was shown.

use std::collections::BTreeMap;

use serde_json::json;

use crate::screen::Screen;
use crate::teach::{Check, Deed, Demonstration, Step, Target, path};
use crate::tree::{Node, Tree};
use crate::{BoundSecret, Failure, Result, Text, input};

type Inputs = BTreeMap<String, Text>;

impl Screen {
    pub const MAX_STEPS: usize = 200;

    pub async fn replay(
        &mut self,
        demonstration: &Demonstration,
        inputs: &Inputs,
        from: usize,
        secret: Option<&BoundSecret>,
    ) -> Result<()> {
        if demonstration.steps.len() > Self::MAX_STEPS {
            return Err(Failure::Invalid(format!("at most {} steps can be replayed", Self::MAX_STEPS)));
        }
        // Found out now, so that a task is not left half done.
        for step in &demonstration.steps {
            match &step.deed {
                Deed::Type { input, .. } => _ = given(inputs, input)?,
                Deed::Select { input, .. } => _ = option(inputs, input)?,
                _ => {}
            }
        }
        for (step, number) in demonstration.steps.iter().zip(1..).filter(|(_, number)| *number >= from) {
            self.step(step, inputs, secret)
                .await
                .map_err(|cause| Failure::Step { step: number, cause: cause.into() })?;
        }
        Ok(())
    }

    async fn step(&mut self, step: &Step, inputs: &Inputs, secret: Option<&BoundSecret>) -> Result<()> {
        match &step.deed {
            Deed::Open(url) => self.open(url).await?,
            Deed::Click(target) => {
                let node = self.find(target).await?;
                self.click(&node).await?;
            }
            Deed::ClickAt(x, y) => input::click(&self.tab()?.cdp, ((*x).into(), (*y).into())).await?,
            Deed::Type { input, target } => {
                let node = self.find(target).await?;
                self.fill(&node, given(inputs, input)?, secret).await?;
            }
            Deed::Select { input, target } => {
                self.find(target).await?.element.run("choose", json!([option(inputs, input)?])).await?;
            }
            Deed::Press(key) => self.press(key).await?,
            Deed::Back => self.back().await?,
            Deed::Accept => {
                self.tab()?.activity().accept = Some(String::new());
                return Ok(());
            }
        }
        self.settle().await?;
        for check in &step.checks {
            let held = self.watch(self.patience(), |tree| holds(check, tree).then_some(())).await?;
            held.ok_or_else(|| Failure::Page(format!("it is not so that {check}")))?;
        }
        Ok(())
    }

    async fn find(&mut self, target: &Target) -> Result<Node> {
        let found = self.watch(self.patience(), |tree| tree.find(target).cloned()).await?;
        found.ok_or_else(|| Failure::Missing(target.to_string()))
    }
}

fn holds(check: &Check, tree: &Tree) -> bool {
    match check {
        Check::Path(wanted) => path(&tree.url) == *wanted,
        Check::Shows(target) => tree.find(target).is_some(),
    }
}

fn given<'a>(inputs: &'a Inputs, name: &str) -> Result<&'a Text> {
    inputs.get(name).ok_or_else(|| Failure::Invalid(format!("the input `{name}` is missing")))
}

fn option<'a>(inputs: &'a Inputs, name: &str) -> Result<&'a str> {
    match given(inputs, name)? {
        Text::Plain(option) => Ok(option),
        Text::Secret(_) => {
            Err(Failure::Invalid(format!("`{name}` picks an option, so it cannot be a secret")))
        }
    }
}
