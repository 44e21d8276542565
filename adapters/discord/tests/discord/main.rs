//! The adapter against the fake Discord, over loopback sockets.

#![allow(clippy::unwrap_used, clippy::panic)]

mod listening;
mod openapi;
mod setup;
mod speaking;

use std::sync::Arc;

use baton_contract::{Rig, adapter_contract};
use baton_discord::{Settings, connector};
use baton_fakes::discord::FakeDiscord;
use baton_fakes::stage::{Bot, Stage};

const VIEW_CHANNEL: u64 = 1 << 10;
const CREATE_PUBLIC_THREADS: u64 = 1 << 35;

fn settings(discord: &FakeDiscord, bot: Bot) -> Settings {
    let connection = discord.connection(bot);
    let field = |name: &str| connection[name].as_str().unwrap();
    Settings { url: field("url").parse().unwrap(), token: field("token").into() }
}

async fn staged() -> (Arc<FakeDiscord>, Rig) {
    let discord = Arc::new(FakeDiscord::start().await);
    (Arc::clone(&discord), Rig::shared(discord, |discord, bot| connector(settings(discord, bot))))
}

mod contract {
    use super::*;

    async fn rig() -> Rig {
        staged().await.1
    }

    adapter_contract!(rig);
}

/// Every gap has to be filled from history.
mod contract_without_resuming {
    use super::*;

    async fn rig() -> Rig {
        let (discord, rig) = staged().await;
        discord.refuse_resumes();
        rig
    }

    adapter_contract!(rig);
}
