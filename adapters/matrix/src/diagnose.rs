//! What `baton doctor` says. The connection may be live elsewhere, so no key is touched, nor any state
//! that it has.

use baton_protocol::{AdapterError, Finding, Host};
use serde_json::Value;

use crate::Settings;
use crate::api::Api;
use crate::errors::unless_refused;
use crate::session::Session;

/// Each costs a request.
const ROOMS_CHECKED: usize = 50;

pub async fn diagnose(settings: &Settings, host: &dyn Host) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Err(error) = examine(settings, host, &mut findings).await {
        findings.push(Finding::problem(error.to_string()));
    }
    findings
}

async fn examine(
    settings: &Settings,
    host: &dyn Host,
    findings: &mut Vec<Finding>,
) -> Result<(), AdapterError> {
    let api = Api::new(&settings.url)?;
    let stored = Session::stored(settings, host).await?;
    let versions = unless_refused(api.get(&["versions"]).await)?.unwrap_or_default();
    let Some(versions) = versions["versions"].as_array() else {
        return Err(AdapterError::Refused(format!(
            "{} is not a Matrix homeserver; check `url`",
            settings.url
        )));
    };
    let minor = |version: &Value| version.as_str()?.strip_prefix("v1.")?.parse::<u32>().ok();
    if versions.iter().filter_map(minor).all(|minor| minor < 11) {
        findings.push(Finding::warning("the homeserver is older than Matrix 1.11, so files cannot be read"));
    }

    let resumed = Session::resume(settings, &api, stored.as_ref()).await?;
    let is_on_trial = resumed.is_none();
    let session = match resumed {
        Some(session) => session,
        None => Session::sign_in(settings, &api, None).await?,
    };
    findings.push(Finding::ok(format!("signed in as {} at {}", session.user, settings.url)));
    let signed_in = api.with_token(&session.token);
    let result = async {
        encryption(settings, &signed_in, &session, host, findings).await?;
        rooms(&signed_in, &session, findings).await
    };
    let result = result.await;
    // Synapse allows five logins in a row, and then one in five minutes.
    if is_on_trial && !host.keep_login(vec![session.to_store()]).await.unwrap_or(false) {
        session.sign_out(&api).await?;
    }
    result
}

async fn encryption(
    settings: &Settings,
    api: &Api,
    session: &Session,
    host: &dyn Host,
    findings: &mut Vec<Finding>,
) -> Result<(), AdapterError> {
    let published = session.published(api).await?;
    published.check_ours(session, host).await?;
    let device = &session.device;
    let mend = if settings.recovery_key.is_some() { "check `recovery_key`" } else { "set `recovery_key`" };
    if published.device_key.is_none() {
        let is_stuck = published.has_identity
            && settings.recovery_key.is_none()
            && crate::recovery_key(host).await?.is_none();
        findings.push(if is_stuck {
            Finding::warning(format!(
                "the account has a cross-signing identity; {mend} so that Baton can use it"
            ))
        } else {
            Finding::ok("encryption will be set up at the next start")
        });
        return Ok(());
    }
    findings.push(match (published.device_is_signed, published.has_identity) {
        (true, _) => Finding::ok(format!("device {device} is cross-signed")),
        (false, true) => Finding::warning(format!(
            "device {device} is not cross-signed, so some clients will not share keys with it; {mend}"
        )),
        (false, false) => Finding::warning(
            "the account has no cross-signing identity; the homeserver may want `password` to allow one",
        ),
    });
    findings.push(match unless_refused(api.get(&["v3", "room_keys", "version"]).await)? {
        Some(backup) => Finding::ok(format!("room keys in the backup: {}", backup["count"])),
        None => Finding::warning("room keys are not backed up, so old messages go with the store"),
    });
    Ok(())
}

async fn rooms(api: &Api, session: &Session, findings: &mut Vec<Finding>) -> Result<(), AdapterError> {
    let answer = api.get(&["v3", "joined_rooms"]).await?;
    let rooms: Vec<_> =
        answer["joined_rooms"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    findings.push(match rooms.len() {
        0 => Finding::warning(format!("in no room yet; someone in `people` must invite {}", session.user)),
        count => Finding::ok(format!("rooms joined: {count}")),
    });
    for room in rooms.into_iter().take(ROOMS_CHECKED) {
        let levels = api.get(&["v3", "rooms", room, "state", "m.room.power_levels", ""]).await;
        let levels = unless_refused(levels)?.unwrap_or_default();
        let level = |own: &Value, default: &str| own.as_i64().or(levels[default].as_i64()).unwrap_or(0);
        let has = level(&levels["users"][session.user.as_str()], "users_default");
        let needs = level(&levels["events"]["m.room.message"], "events_default");
        if has < needs {
            findings.push(Finding::warning(format!(
                "cannot post in {room}: needs power level {needs}, has {has}"
            )));
        }
    }
    Ok(())
}
