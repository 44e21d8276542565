//! The adapter against the fake X, over loopback.

#![allow(clippy::unwrap_used, clippy::panic)]

mod conformance;
mod erasure;
mod fees;
mod mentions;
mod replies;
mod tokens;

use std::sync::Arc;
use std::time::Duration;

use baton_contract::{Rig, Running, adapter_contract};
use baton_fakes::stage::{Bot, Stage};
use baton_fakes::x::FakeX;
use baton_protocol::{Delivery, Outgoing, Post, Secret};
use baton_x::{Settings, connector};

const POLL: Duration = Duration::from_millis(100);

fn settings(x: &FakeX, bot: Bot) -> Settings {
    let connection = x.connection(bot);
    let text = |key: &str| connection[key].as_str().unwrap();
    Settings {
        refresh_token: Some(Secret::new(text("refresh_token"))),
        client_id: Some(text("client_id").into()),
        client_secret: Some(Secret::new(text("client_secret"))),
        poll: POLL,
        ..Settings::new(text("url").parse().unwrap(), Secret::new(text("access_token")))
    }
}

async fn rig_with(adjust: fn(&mut Settings)) -> (Arc<FakeX>, Rig) {
    let x = Arc::new(FakeX::polled_every(POLL).await);
    let rig = Rig::shared(x.clone(), move |x, bot| {
        let mut settings = settings(x, bot);
        adjust(&mut settings);
        connector(settings)
    });
    (x, rig)
}

/// The first bot, running with the default settings.
async fn started() -> (Arc<FakeX>, Rig, Running) {
    let (x, rig) = rig_with(|_| {}).await;
    let bot = rig.start(Bot::First).await;
    (x, rig, bot)
}

fn delivery(bot: &Running, post: &Post, text: &str) -> Delivery {
    bot.deliveries(&Outgoing::markdown(post.address.clone(), text), Some(&post.id)).remove(0)
}

mod contract {
    use super::*;

    async fn rig() -> Rig {
        rig_with(|settings| (settings.dms, settings.links) = (true, true)).await.1
    }

    adapter_contract!(rig);
}
