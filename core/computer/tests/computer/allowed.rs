//! The machine's own list, which no request widens.

use std::time::Duration;

use baton_computer::{Ability, Allowed, Command, Ending, FileAction, Secrets};

use crate::{Rig, assert_refused, command, read, write};

fn allowing(change: impl FnOnce(&mut Allowed)) -> Rig {
    Rig::with(|settings| {
        settings.sandbox = false;
        change(&mut settings.allowed);
    })
}

#[tokio::test]
async fn a_machine_that_allows_reading_does_nothing_else() {
    let rig = allowing(|allowed| allowed.abilities = [Ability::Read].into());
    rig.put("a", "text");
    rig.file("a", read()).await.unwrap();
    assert_refused(rig.file("b", write("")).await, "does not allow `files` on it, only: read");
    assert_refused(rig.file("a", FileAction::Delete { owned: Vec::new() }).await, "does not allow `files`");
    assert_refused(rig.serve(command("touch b")).await, "does not allow `shell`");
    assert!(rig.path("a").exists() && !rig.path("b").exists());
}

#[tokio::test]
async fn a_listed_command_runs_without_a_shell_and_no_other_runs() {
    let rig = allowing(|allowed| allowed.commands = vec![Allowed::command("echo hello").unwrap()]);
    rig.put("a", "");
    assert_eq!(rig.run("echo hello 'a; $b' *").await.output, "hello a; $b *\n");
    let others = [
        "touch b",
        "echo hellothere",
        "echo hello; touch b",
        "echo hello && touch b",
        "echo hello\ntouch b",
        "echo hello \"$(touch b)\"",
        "echo hello > b",
        "X=1 echo hello",
        "echo hello 'open",
    ];
    for script in others {
        assert_refused(rig.serve(command(script)).await, "begin with one of: echo hello.");
    }
    let secrets = Secrets([("KEY".to_owned(), "value".to_owned())].into());
    assert_refused(rig.serve(Command { secrets, ..command("echo hello") }).await, "takes no secrets");
    assert!(!rig.path("b").exists());
}

#[tokio::test]
async fn the_machines_time_limit_holds_against_a_longer_one() {
    let time = Duration::from_millis(100);
    assert_eq!(allowing(|allowed| allowed.time = time).run("sleep 600").await.ending, Ending::Time(time));
}
