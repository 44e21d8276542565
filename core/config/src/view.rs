//! What was understood, for `baton check --json`.

use std::collections::BTreeMap;
use std::fmt::Display;

use baton_protocol::{Money, Rate};
use serde_json::{Value, json};

use crate::units::{format_duration, format_size};
use crate::{
    Bot, BotKind, Caps, Connection, Fleet, MatrixLogin, ModelConfig, On, Person, Room, Routine,
    RoutineAction, RoutineId, SHARED_COMPUTER, SlackDelivery, TriageBackend, TriageConfig,
};

impl Fleet {
    /// The fleet in its files' own keys and units, with defaults filled in and secrets masked. The
    /// keys of `fleet.yaml` are at the top, beside `bots`, which holds each bot's file by name.
    pub fn to_json(&self) -> Value {
        let Self {
            timezone,
            transcription,
            models,
            search,
            web,
            browser,
            mcp,
            agents,
            computers,
            budget,
            limits,
            people,
            rooms,
            team_channels,
            bots,
            webhooks,
            rules,
            approvers,
            reviewer,
            triage,
            encoder,
            skills,
            check_in,
            retention,
        } = self;
        let search = search
            .iter()
            .map(|engine| json!({ "api": engine.api.word(), "url": engine.url, "key": engine.key }));
        let rules = rules
            .iter()
            .map(|rule| json!({ "name": rule.name, rule.action.word(): rule.condition.source() }));
        let mut view = json!({
            "timezone": (*timezone != crate::Zone::default()).then_some(timezone),
            "transcription": transcription.as_ref().map(transcription_config),
            "models": by_name(models, model),
            "search": search.collect::<Value>(),
            "web": { "allow_private": web.allow_private, "trusted": listed(&web.trusted) },
            "mcp": (!mcp.is_empty()).then(|| by_name(mcp, mcp_server)),
            "agents": (!agents.is_empty()).then(|| by_name(agents, agent)),
            "computers": (!computers.values().eq([&crate::Computer::local(SHARED_COMPUTER)]))
                .then(|| by_name(computers, computer)),
            "browser": (browser.executable.is_some() || !browser.internet).then(|| {
                json!({ "executable": browser.executable, "internet": browser.internet })
            }),
            "budget": {
                "per_day": budget.per_day.dollars(),
                "per_month": budget.per_month.map(Money::dollars),
                "per_trigger": budget.per_trigger.dollars(),
                "keep_for_people": budget.keep_for_people,
                "guests_per_day": budget.guests_per_day.dollars(),
                "per_person": caps(budget.per_person),
                "cheaper_model": budget.cheaper_model,
                "warm_cache": budget.warm_cache.then_some(true),
            },
            "limits": {
                "parallel_runs": limits.parallel_runs,
                "steps": limits.steps,
                "guest_rate": rate(limits.guest_rate),
                "depth": limits.depth,
                "tasks": limits.tasks,
                "task_deadline": format_duration(limits.task_deadline),
                "approval_deadline": format_duration(limits.approval_deadline),
                "webhook_rate": rate(limits.webhook_rate),
                "compact_above": limits.compact_above,
            },
            "people": by_name(people, person),
            "rooms": by_name(rooms, room),
            "team_channels": listed(team_channels),
            "bots": by_name(bots, bot),
            "webhooks": by_name(webhooks, |hook| json!({ "verify": hook.verify.word(), "secret": hook.secret })),
            "rules": rules.collect::<Value>(),
            "approvers": approvers,
            "reviewer": reviewer,
            "triage": triage.as_ref().map(triage_config),
            "encoder": encoder.as_ref().map(encoder_name),
            "skills": (!skills.is_empty()).then(|| by_name(skills, |skill| {
                json!({ "description": skill.description, "files": Vec::from_iter(skill.files.keys()) })
            })),
            "check_in": check_in.map_or(json!("off"), |check_in| json!({
                "after": format_duration(check_in.after),
                "wait": format_duration(check_in.wait),
            })),
            "retention": retention.map(format_duration),
        });
        drop_unset(&mut view);
        view
    }
}

/// Left out if there are none.
fn listed(items: &[impl Display]) -> Option<Value> {
    (!items.is_empty()).then(|| items.iter().map(ToString::to_string).collect())
}

fn by_name<T>(entries: &BTreeMap<impl Display, T>, view: fn(&T) -> Value) -> Value {
    entries.iter().map(|(name, entry)| (name.to_string(), view(entry))).collect()
}

fn caps(caps: Caps) -> Value {
    json!({ "per_day": caps.per_day.map(Money::dollars), "per_month": caps.per_month.map(Money::dollars) })
}

fn rate(rate: Rate) -> String {
    format!("{}/{}", rate.count, format_duration(rate.per))
}

fn transcription_config(crate::Transcription { model, per_minute }: &crate::Transcription) -> Value {
    match model.api {
        crate::ModelApi::Embedded => json!({ "name": format!("embedded/{}", model.name) }),
        _ => {
            json!({ "name": model.name, "url": model.url, "key": model.key, "per_minute": per_minute.dollars() })
        }
    }
}

fn encoder_name(encoder: &crate::EncoderConfig) -> String {
    if encoder.for_english.is_some() { "embedded".to_owned() } else { format!("embedded/{}", encoder.name) }
}

fn triage_config(triage: &TriageConfig) -> Value {
    let model = match &triage.backend {
        TriageBackend::Embedded(encoder) => encoder_name(encoder),
        TriageBackend::Model(name) => name.clone(),
    };
    json!({
        "model": model,
        "timeout": format_duration(triage.timeout),
        "wake": triage.wake.word(),
        "route": triage.route.word(),
        "topic": triage.topic.word(),
    })
}

fn model(model: &ModelConfig) -> Value {
    let price = model.price;
    json!({
        "api": model.api.word(),
        "url": model.url,
        "name": model.name,
        "key": model.key,
        "headers": Value::from_iter(model.headers.iter().map(|it| (it.name.clone(), json!(it.value)))),
        "context": model.context,
        "max_output": model.max_output,
        "tools": model.tools,
        "small": model.small,
        "effort": model.effort,
        "fallback": model.fallback,
        "price": {
            "input": price.input.dollars(),
            "cached": price.cached.dollars(),
            "cache_write": price.cache_write.dollars(),
            "output": price.output.dollars(),
            "long_prompt": price.long_prompt.map(|long| json!({
                "above_tokens": long.above_tokens,
                "input_factor": long.input_factor,
                "output_factor": long.output_factor,
            })),
        },
    })
}

fn mcp_server(server: &crate::McpServer) -> Value {
    let (timeout, trusted) = (format_duration(server.timeout), server.trust_read_only.then_some(true));
    match &server.transport {
        crate::McpTransport::Stdio(crate::McpProgram { command, args, env, dir, sandbox, paths }) => json!({
            "command": command, "args": args, "env": env, "dir": dir, "sandbox": sandbox,
            "paths": sandbox.then_some(paths), "timeout": timeout, "trust_read_only": trusted,
        }),
        crate::McpTransport::Http { url, token, headers, oauth } => {
            let crate::McpOauth { client_id, client_secret, scopes } = oauth;
            let oauth = json!({ "client_id": client_id, "client_secret": client_secret, "scopes": scopes });
            // Some services take their key in the query.
            let url = &url[..url::Position::AfterPath];
            let oauth = token.is_none().then_some(oauth);
            json!({
                "url": url, "token": token, "headers": headers, "oauth": oauth, "timeout": timeout,
                "trust_read_only": trusted,
            })
        }
    }
}

fn agent(agent: &crate::Agent) -> Value {
    let crate::Agent { description, command, args, env, computer, paths, hosts, .. } = agent;
    json!({ "description": description, "command": command, "args": args, "env": env, "computer": computer, "paths": paths, "hosts": hosts })
}

fn computer(computer: &crate::Computer) -> Value {
    let (remote, confined) = (computer.remote.as_ref(), computer.remote.is_none() && computer.sandbox);
    json!({
        "remote": remote.is_some(),
        "token": remote.and_then(|remote| remote.token.as_ref()),
        "wait": remote.map(|remote| format_duration(remote.wait)),
        "sandbox": computer.sandbox,
        "workspace": computer.workspace,
        "programs": confined.then_some(&computer.programs),
        "network": (confined || remote.is_some()).then_some(computer.network),
        "shared_files": computer.shared_files,
        "job_after": computer.makes_jobs.then(|| format_duration(computer.timeout)),
        "timeout": (!computer.makes_jobs).then(|| format_duration(computer.timeout)),
        "memory": format_size(computer.memory),
        "max_output": format_size(computer.max_output),
        "max_file": format_size(computer.max_file),
    })
}

fn person(person: &Person) -> Value {
    let accounts = person.accounts.iter().map(|(platform, id)| (platform.as_str(), json!(id)));
    let rest = [
        ("role", json!(person.role.word())),
        ("mailbox", json!(person.mailbox.as_ref().map(connection))),
        ("timezone", json!(person.timezone)),
        ("budget", caps(person.budget)),
    ];
    accounts.chain(rest).collect()
}

fn room(room: &Room) -> Value {
    let channels = room.channels.iter().map(ToString::to_string);
    json!({
        "bots": room.bots,
        "lead": room.lead,
        "max_handoffs": room.max_handoffs,
        "listen": room.listen.word(),
        "channels": channels.collect::<Value>(),
        "budget": caps(room.budget),
        "ignore": room.ignore,
    })
}

fn bot(bot: &Bot) -> Value {
    let researches = bot.kind == BotKind::Research || bot.tools.iter().any(|tool| tool == "research");
    json!({
        "name": bot.name,
        "display_name": bot.display_name,
        "agents": (!bot.agents.is_empty()).then_some(&bot.agents),
        "mention_only": bot.mention_only.then_some(true),
        "description": bot.description,
        "instructions": bot.instructions,
        "kind": bot.kind.word(),
        "model": bot.model,
        "open_to": bot.open_to.word(),
        "tools": bot.tools,
        "mcp": (!bot.mcp.is_empty()).then(|| bot.mcp.iter().map(ToString::to_string).collect::<Value>()),
        "computer": (bot.computer != SHARED_COMPUTER).then_some(&bot.computer),
        "owns": (!bot.owns.is_empty()).then_some(&bot.owns),
        "max_reply": bot.max_reply,
        "budget": caps(bot.budget),
        "accepts_from": bot.accepts_from,
        "effort": researches.then(|| bot.effort.word()),
        "evidence": (bot.kind == BotKind::Mention).then(|| bot.evidence.word()),
        "checker": bot.checker,
        "connections": bot.connections.iter().map(connection).collect::<Value>(),
        "routines": bot.routines.iter().map(routine).collect::<Value>(),
        "skills": (!bot.skills.is_empty()).then_some(&bot.skills),
        "examples": bot.examples,
    })
}

fn routine(routine: &Routine) -> Value {
    let on = match &routine.on {
        On::Schedule(schedule) => json!(schedule),
        On::Webhook(name) => json!({ "webhook": name }),
        On::Messages { room } => json!({ "messages": room }),
        On::Mailbox(person) => json!({ "mailbox": person }),
        On::Holds => json!({ "holds": true }),
        On::After { routines, wait } => json!({
            "after": routines.iter().map(RoutineId::to_string).collect::<Value>(),
            "wait": format_duration(*wait),
        }),
    };
    let (action, text) = match &routine.action {
        RoutineAction::Prompt(prompt) => ("prompt", prompt.as_str()),
        RoutineAction::Template(template) => ("template", template.source()),
    };
    let rest = json!({
        "name": routine.name,
        action: text,
        "report_to": routine.report_to,
        "private_to": routine.private_to,
        "notify": routine.notify,
        "report": routine.report.word(),
        "tools": routine.tools,
        "skill": routine.skill,
        "when": routine.when,
        "batch": routine.batch.map(format_duration),
        "changed": routine.changed.as_ref().map(|changed| json!({ "state": changed.state, "per": changed.per })),
        "triage": routine.triage.as_ref().map(|triage| json!({ "wake": triage.wake, "skip": triage.skip })),
        "missed": matches!(routine.on, On::Schedule(_)).then(|| routine.missed.word()),
        "budget": caps(routine.budget),
    });
    [on, rest].iter().filter_map(Value::as_object).flat_map(Clone::clone).collect()
}

fn connection(connection: &Connection) -> Value {
    let platform = connection.platform();
    match connection {
        Connection::Slack(slack) => {
            let (key, secret) = match &slack.delivery {
                SlackDelivery::SocketMode { app_token } => ("app_token", app_token),
                SlackDelivery::EventsApi { signing_secret } => ("signing_secret", signing_secret),
            };
            json!({ "platform": platform, "url": slack.url, "bot_token": slack.bot_token, key: secret })
        }
        Connection::Matrix(matrix) => {
            let (key, secret) = match &matrix.login {
                MatrixLogin::Password(password) => ("password", password),
                MatrixLogin::AccessToken(token) => ("access_token", token),
            };
            json!({
                "platform": platform,
                "url": matrix.url,
                "user": matrix.user,
                key: secret,
                "recovery_key": matrix.recovery_key,
            })
        }
        Connection::Discord(discord) => {
            json!({ "platform": platform, "url": discord.url, "token": discord.token })
        }
        Connection::Email(crate::EmailConnection { mailbox, smtp, max_per_day }) => {
            let crate::Mailbox { address, imap, user, password, vouched_by, .. } = mailbox;
            json!({
                "platform": platform, "address": address, "imap": imap, "smtp": smtp, "user": user,
                "password": password, "vouched_by": vouched_by, "max_per_day": max_per_day,
            })
        }
        Connection::Mailbox(crate::Mailbox { imap, user, password, folder, vouched_by, .. }) => {
            json!({ "imap": imap, "user": user, "password": password, "folder": folder, "vouched_by": vouched_by })
        }
        Connection::X(x) => json!({
            "platform": platform,
            "url": x.url,
            "access_token": x.access_token,
            "refresh_token": x.refresh_token,
            "client_id": x.client_id,
            "client_secret": x.client_secret,
            "bearer_token": x.bearer_token,
            "premium": x.premium,
            "poll": format_duration(x.poll),
            "links": x.links,
            "dms": x.dms,
            "spelling": x.spelling.word(),
        }),
    }
}

fn drop_unset(value: &mut Value) {
    match value {
        Value::Object(entries) => {
            entries.retain(|_, entry| !entry.is_null());
            entries.values_mut().for_each(drop_unset);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_unset),
        _ => {}
    }
}
