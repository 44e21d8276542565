//! The suite that every adapter must pass, and the stand-in for Baton that it runs against.
//!
//! ```text
//! async fn rig() -> Rig {
//!     Rig::new(FakeSlack::start().await, |stage, bot| connector(settings(stage.connection(bot))))
//! }
//!
//! adapter_contract!(rig);
//! // or: adapter_contract!(#[ignore = "needs Synapse; run tests/run"] rig);
//! ```

// This crate only ever runs inside tests, where a panic is how to fail.
#![allow(clippy::unwrap_used, clippy::panic)]

mod host;
mod rig;
mod running;
pub mod suite;

pub use host::{Failing, MemoryHost};
pub use rig::Rig;
pub use running::Running;

/// Stamps out one test per promise. `$rig` is an `async fn() -> Rig`, called once for each test.
/// Attributes in front of it go on every test. The calling crate needs `tokio`.
#[macro_export]
macro_rules! adapter_contract {
    (@tests $attributes:tt $rig:path; $($name:ident)*) => {
        $($crate::adapter_contract!(@test $attributes $rig; $name);)*
    };
    (@test [$(#[$attribute:meta])*] $rig:path; $name:ident) => {
        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        $(#[$attribute])*
        async fn $name() {
            Box::pin($crate::suite::$name(&$rig().await)).await;
        }
    };
    ($(#[$attribute:meta])* $rig:path) => {
        $crate::adapter_contract! {
            @tests [$(#[$attribute])*] $rig;

            a_mention_is_heard_as_it_was_written
            own_posts_are_left_out_and_a_peer_is_a_bot
            two_accounts_agree_on_id_and_address
            a_thread_gives_a_mention_its_context
            a_dm_is_heard_and_answered_in_private
            an_incoming_file_is_downloaded_unless_oversized
            all_that_a_post_shows_is_heard_apart_from_its_text
            a_voice_note_is_told_from_a_file_of_sound
            an_edit_is_heard_under_the_first_id
            a_deletion_is_heard
            a_choice_is_heard_with_its_author

            each_reply_lands_in_its_own_thread
            a_long_reply_keeps_its_lines_and_fences
            news_notifies_the_person_whom_it_is_for
            nothing_in_a_reply_pings
            a_borrowed_account_shows_the_speaker
            an_outgoing_file_arrives
            own_posts_can_be_edited_and_deleted
            signs_of_work_can_be_repeated
            a_dm_can_be_opened

            the_first_start_answers_no_history
            downtime_is_caught_up_across_pages
            a_failed_commit_loses_nothing
            a_lost_lease_ends_the_connection
            a_dropped_connection_loses_nothing
            a_lost_response_gives_one_copy
            a_lost_response_to_a_file_gives_one_copy
            a_like_reply_is_not_taken_for_an_unsent_one
            a_rate_limit_is_waited_out
            unknown_events_are_counted_and_passed_over
            a_revoked_token_calls_for_the_operator
        }
    };
}
