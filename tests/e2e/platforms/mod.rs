//! The same promises on every platform, and then those that only one has.

mod endurance;
mod files;
mod mail;
mod matrix;
mod native;
mod news;
mod rooms;
mod team;
mod threads;
mod trouble;
mod x;

use std::sync::Arc;
use std::time::Duration;

use baton_fakes::discord::FakeDiscord;
use baton_fakes::slack::{FakeSlack, Mode};
use baton_fakes::synapse::Synapse;
use baton_fakes::x::FakeX;
use serde_json::json;
pub use team::{Team, texts};

/// One test for each scenario, which is given a [`Team`] on a new `$stage`.
macro_rules! scenarios {
    (@each $attributes:tt $stage:path; $($module:ident::$name:ident)*) => {
        $(scenarios!(@one $attributes $stage; $module::$name);)*
    };
    (@one [$(#[$attribute:meta])*] $stage:path; $module:ident::$name:ident) => {
        #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
        $(#[$attribute])*
        async fn $name() {
            super::$module::$name(super::Team::new($stage().await).await).await;
        }
    };
    ($(#[$attribute:meta])* any platform, $stage:path) => {
        scenarios! {
            @each [$(#[$attribute])*] $stage;
            threads::a_mention_in_the_middle_of_a_thread_has_it_as_context
            threads::an_image_reaches_the_model
            threads::an_edit_during_the_run_is_read
            threads::a_deletion_erases_the_stored_copy
            trouble::a_revoked_token_shows_in_the_status_while_another_account_carries_on
        }
    };
    ($(#[$attribute:meta])* a chat platform, $stage:path) => {
        scenarios!($(#[$attribute])* any platform, $stage);
        scenarios! {
            @each [$(#[$attribute])*] $stage;
            rooms::a_room_works_through_one_account
            rooms::a_post_that_two_accounts_hear_is_routed_once
            threads::a_follow_up_in_a_thread_of_two_needs_no_mention
            threads::a_file_from_the_bot_arrives
            threads::a_choice_comes_back_to_the_bot
            threads::a_long_answer_grows_by_edits_into_the_final_text
            trouble::a_kill_during_a_streamed_answer_leaves_one_post
            trouble::a_guest_is_told_once_how_to_be_added
        }
    };
}

mod on_slack {
    scenarios!(a chat platform, super::slack_socket);
}

mod on_slack_over_http {
    scenarios!(@each [] super::slack_http; threads::a_choice_comes_back_to_the_bot);
}

mod on_discord {
    scenarios!(a chat platform, super::discord);
}

mod on_matrix {
    scenarios!(#[ignore = "needs Synapse; run tests/run"] a chat platform, super::synapse);
}

mod on_x {
    scenarios!(any platform, super::fake_x);
}

pub async fn slack_socket() -> Arc<FakeSlack> {
    slack(Mode::Socket).await
}

async fn slack_http() -> Arc<FakeSlack> {
    slack(Mode::Http).await
}

/// Slack does not vouch for this person, so that `people` decides, as it does elsewhere.
async fn slack(mode: Mode) -> Arc<FakeSlack> {
    let slack = FakeSlack::start(mode).await;
    slack.describe_person(&json!({ "is_restricted": true }));
    Arc::new(slack)
}

pub async fn discord() -> Arc<FakeDiscord> {
    Arc::new(FakeDiscord::start().await)
}

async fn synapse() -> Arc<Synapse> {
    Arc::new(Synapse::start().await)
}

/// Deleted posts are looked for every 60 polls, so the poll is short.
async fn fake_x() -> Arc<FakeX> {
    Arc::new(FakeX::polled_every(Duration::from_millis(100)).await)
}
