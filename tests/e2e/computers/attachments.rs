//! Files on their way from a person to the workspace, and back.

use baton_fakes::model::{calls, says};
use baton_fakes::samples::sample;
use baton_fakes::stage::{Bot, Say};
use baton_protocol::File;
use serde_json::json;

use super::{files, make, shell};
use crate::harness::Baton;
use crate::platforms::{Team, slack_socket};
use crate::tasks::assert_shows;

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn an_attachment_reaches_a_tasks_workspace_and_what_is_made_of_it_comes_back() {
    let mut team = Team::new(slack_socket().await).await;
    team.bot("lead", Bot::First, "tools: [delegate, files, shell]");
    team.baton.bot("clerk", "tools: [files, shell]");
    team.baton.model.respond(|request| {
        match (request.system.starts_with("You are clerk"), request.tool_results().len()) {
            (false, 0) => {
                calls("delegate", json!({ "to": "clerk", "goal": "Sort it", "files": ["my list.txt"] }))
            }
            (false, 1) if request.contains("came back") => {
                calls("send", json!({ "text": "Sorted", "files": ["sorted.txt"] }))
            }
            (false, _) => says(""),
            (true, 0) => {
                let path = request.last_user_text().split_once("in your workspace at ").unwrap().1;
                shell(&format!("sort {} >sorted.txt", path.lines().next().unwrap()))
            }
            (true, 1) => files("attach", "sorted.txt", json!({})),
            (true, _) => says("It is sorted."),
        }
    });
    team.start().await;

    let list = File::new("my list.txt", "text/plain", "pear\napple\n");
    team.stage.say(Say::text("have this sorted").mentioning(Bot::First).with_file(list)).await;

    let posts = team.stage.wait_until(&|posts| posts.iter().any(|post| !post.files.is_empty())).await;
    assert_eq!(
        posts.iter().flat_map(|post| &post.files).map(|file| &file.bytes).collect::<Vec<_>>(),
        ["apple\npear\n"]
    );
}

#[tokio::test]
#[ignore = "needs the sample files; run tests/run"]
async fn files_reads_documents_and_text_in_any_encoding() {
    let mut baton = Baton::new().await;
    baton.bot("ada", "tools: [files]");
    baton.start().await;
    make(&baton, "ada", files("write", "first", json!({ "text": "" }))).await;

    let utf16 = "\u{feff}Crème brûlée".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, bytes, words) in [
        ("a.docx", sample("invoice.docx").bytes.to_vec(), "Design | 12 | 960.50"),
        ("b.csv", b"Cr\xe8me br\xfbl\xe9e;12 \x80".to_vec(), "Crème brûlée;12 €"),
        ("c.txt", utf16, "Crème brûlée"),
    ] {
        std::fs::write(baton.data_folder().join("computers/shared/workspace").join(name), bytes).unwrap();
        assert_shows(&make(&baton, "ada", files("read", name, json!({}))).await, &[words]);
    }
}
