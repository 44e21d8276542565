use baton_contract::Rig;
use baton_discord::invite_link;
use baton_fakes::stage::{Bot, Say, Stage};
use baton_protocol::{AdapterError, Finding, Severity};

use crate::{CREATE_PUBLIC_THREADS, settings, staged};

async fn problems(rig: &Rig) -> Vec<String> {
    let findings = rig.connector(Bot::First).diagnose(rig.host(Bot::First).clone()).await;
    findings
        .into_iter()
        .filter(|finding| finding.severity != Severity::Ok)
        .map(|finding| finding.text)
        .collect()
}

#[tokio::test]
async fn the_invitation_asks_for_what_the_bot_needs() {
    let (discord, _) = staged().await;
    let mut settings = settings(&discord, Bot::First);
    let application = discord.account(Bot::First);
    assert_eq!(
        invite_link(&settings).await.unwrap().as_str(),
        format!(
            "{}oauth2/authorize?client_id={application}&scope=bot&permissions=309237763136",
            settings.url
        )
    );

    for token in ["mistyped", "two\nlines"] {
        settings.token = token.into();
        assert!(matches!(invite_link(&settings).await, Err(AdapterError::NeedsOperator(_))));
    }
}

#[tokio::test]
async fn a_missing_permission_is_named_and_nothing_is_written() {
    let (discord, rig) = staged().await;
    assert_eq!(problems(&rig).await, [""; 0]);
    discord.deny(CREATE_PUBLIC_THREADS);

    let [problem] = &problems(&rig).await[..] else { panic!("one problem") };
    assert!(problem.starts_with("in Workshop the bot lacks Create Public Threads."), "{problem}");
    assert!(discord.calls().iter().all(|call| call.method == "GET"));
    assert_eq!(discord.identifies(Bot::First), 0);
}

#[tokio::test]
async fn without_the_content_intent_the_diagnosis_warns_and_mentions_and_dms_work() {
    let (discord, rig) = staged().await;
    discord.switch_off_message_content(Bot::First);

    let findings = rig.connector(Bot::First).diagnose(rig.host(Bot::First).clone()).await;
    let warns = |finding: &Finding| {
        finding.severity == Severity::Warning && finding.text.contains("Message Content intent")
    };
    assert!(findings.iter().any(warns), "{findings:?}");
    let _bot = rig.start(Bot::First).await;
    assert_eq!(rig.mention("hello").await.1.text, "@first hello");
    assert_eq!(rig.heard(Say::text("hello").direct_to(Bot::First)).await.1.text, "hello");
}
