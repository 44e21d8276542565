#![allow(clippy::unwrap_used, clippy::panic)]

mod emulate;
mod events_api;
mod hearing;
mod posting;
mod setup;

use std::sync::Arc;

use baton_contract::Rig;
use baton_fakes::slack::{FakeSlack, Mode};
use baton_fakes::stage::Stage;
use baton_slack::{Delivery, Settings, connector};
use serde_json::Value;

fn settings(connection: &Value) -> Settings {
    let text = |key: &str| connection[key].as_str().unwrap();
    let delivery = match connection["app_token"].as_str() {
        Some(token) => Delivery::SocketMode { app_token: token.into() },
        None => Delivery::EventsApi { signing_secret: text("signing_secret").into() },
    };
    Settings { url: text("url").parse().unwrap(), bot_token: text("bot_token").into(), delivery }
}

async fn staged(mode: Mode) -> (Arc<FakeSlack>, Rig) {
    let slack = Arc::new(FakeSlack::start(mode).await);
    (slack.clone(), Rig::shared(slack, |slack, bot| connector(settings(&slack.connection(bot)))))
}

mod over_a_socket {
    async fn rig() -> super::Rig {
        super::staged(super::Mode::Socket).await.1
    }

    baton_contract::adapter_contract!(rig);
}

mod over_http {
    async fn rig() -> super::Rig {
        super::staged(super::Mode::Http).await.1
    }

    baton_contract::adapter_contract!(rig);
}
