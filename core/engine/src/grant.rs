//! What a run may use. Its tool list is built from this, and nothing else.

use baton_config::{Bot, BotKind, Role};
use baton_store::Grant;

use crate::builtin::Builtin;
use crate::crew::Crew;
use crate::tool::{Effect, ToolSpec};

/// What bears on a grant, besides the bot's own settings.
pub(crate) struct Standing {
    pub role: Role,
    pub holds_baton: bool,
    /// The platform allows one reply and nothing else.
    pub one_reply: bool,
}

pub(crate) fn grant(crew: &Crew, bot: &Bot, standing: &Standing) -> Grant {
    let outside = bot.tools.iter().filter(|name| {
        crew.tools
            .get(*name)
            .is_some_and(|tool| standing.role > Role::Guest || tool.effect() == Effect::ReadOnly)
    });
    let builtin = Builtin::ALL.into_iter().filter(|builtin| match builtin {
        Builtin::Answer => bot.kind == BotKind::Mention,
        Builtin::Send => bot.kind != BotKind::Mention && !standing.one_reply,
        Builtin::Handoff => standing.holds_baton && !standing.one_reply,
    });
    Grant { tools: outside.cloned().chain(builtin.map(|builtin| builtin.name().to_owned())).collect() }
}

pub(crate) fn intersect(first: &Grant, second: &Grant) -> Grant {
    Grant { tools: first.tools.intersection(&second.tools).cloned().collect() }
}

/// Sorted by name, so that the prompt's prefix is stable.
pub(crate) fn specs(crew: &Crew, grant: &Grant) -> Vec<ToolSpec> {
    let spec = |name: &String| {
        Builtin::named(name).map(Builtin::spec).or_else(|| Some(crew.tools.get(name)?.spec()))
    };
    grant.tools.iter().filter_map(spec).collect()
}
