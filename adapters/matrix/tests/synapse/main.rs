//! The adapter against a real Synapse.

mod contract {
    baton_contract::adapter_contract!(
        #[ignore = "needs Synapse; run tests/run"]
        crate::rig
    );
}
mod encryption;
mod login;
mod rooms;

use std::sync::Arc;
use std::time::Duration;

use baton_contract::{MemoryHost, Rig};
use baton_fakes::stage::{Bot, PATIENCE, Stage};
use baton_fakes::synapse::Synapse;
use baton_matrix::{Login, Settings, connector};
use baton_protocol::{Finding, Severity};

const BOT: Bot = Bot::First;

async fn rig() -> Rig {
    start().await.1
}

async fn start() -> (Arc<Synapse>, Rig) {
    let synapse = Arc::new(Synapse::start().await);
    (synapse.clone(), Rig::shared(synapse, |synapse, bot| connector(settings(synapse, bot))))
}

fn settings(synapse: &Synapse, bot: Bot) -> Settings {
    Settings {
        url: synapse.proxy(bot).url.parse().expect("the proxy has a URL"),
        user: synapse.account(bot).to_string(),
        login: Login::Password(synapse.user(bot).password.as_str().into()),
        recovery_key: None,
    }
}

fn texts(host: &MemoryHost) -> Vec<String> {
    host.posts().into_iter().map(|post| post.text).collect()
}

/// The findings that are not good news, as one text.
async fn complaints(settings: Settings, host: &Arc<MemoryHost>) -> String {
    let findings = connector(settings).diagnose(host.clone()).await;
    let complaint = |finding: Finding| (finding.severity != Severity::Ok).then_some(finding.text);
    findings.into_iter().filter_map(complaint).collect::<Vec<_>>().join("\n")
}

/// Polls, as a real server has no way to wake us.
async fn until(what: &str, done: impl AsyncFn() -> bool) {
    let deadline = tokio::time::Instant::now() + PATIENCE;
    while !done().await {
        assert!(tokio::time::Instant::now() < deadline, "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
