//! Finds the models whose every call the budget would refuse.

use std::collections::BTreeMap;

use baton_config::{Bot, Fleet, Problem};
use baton_ports::model::Usage;
use baton_protocol::Money;

/// Such a fleet still loads, since its other bots may work.
pub fn unaffordable(fleet: &Fleet) -> Vec<Problem> {
    let mut problems = BTreeMap::new();
    for bot in fleet.bots.values() {
        let Some((setting, cap)) = tightest(fleet, bot) else { continue };
        let fallback = |name: &&String| fleet.models.get(*name)?.fallback.as_ref();
        let first = bot.checker.iter().chain([&bot.model]).chain(&fleet.budget.cheaper_model);
        for name in first.flat_map(|name| std::iter::successors(Some(name), fallback)) {
            let Some(model) = fleet.models.get(name) else { continue };
            // A byte is reserved for as a token, and no prompt is shorter than its instructions.
            let least = Usage::dearest(&model.price, bot.instructions.len() as u64, model.max_output);
            if least > cap {
                problems.entry((name, setting.clone())).or_insert_with(|| Problem {
                    file: "fleet.yaml".to_owned(),
                    line: None,
                    key: format!("models.{name}"),
                    message: format!(
                        "no call fits the budget: each reserves {least} or more, and {setting} is {cap}"
                    ),
                    hint: format!("raise that, or lower the model's `max_output` from {}", model.max_output),
                });
            }
        }
    }
    problems.into_values().collect()
}

/// A cap of nothing is left out, as it is meant to stop every call.
fn tightest(fleet: &Fleet, bot: &Bot) -> Option<(String, Money)> {
    let caps = [
        ("budget.per_trigger".to_owned(), Some(fleet.budget.per_trigger)),
        ("budget.per_day".to_owned(), Some(fleet.budget.per_day)),
        ("budget.per_month".to_owned(), fleet.budget.per_month),
        (format!("{}'s budget.per_day", bot.name), bot.budget.per_day),
        (format!("{}'s budget.per_month", bot.name), bot.budget.per_month),
    ];
    let set = caps.into_iter().filter_map(|(setting, cap)| Some((setting, cap?)));
    set.min_by_key(|(_, cap)| *cap).filter(|(_, cap)| *cap > Money::ZERO)
}
