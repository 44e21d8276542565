//! What holds with a sandbox and without one.

use std::time::Duration;

use baton_computer::{Caps, Command, Ending, Secrets};

use crate::{CAPS, HOLD, Rig, assert_refused, command, owned, until};

macro_rules! with_and_without_sandbox {
    ($($promise:ident,)+) => {$(
        mod $promise {
            #[tokio::test]
            async fn unconfined() {
                super::$promise(crate::Rig::unconfined()).await;
            }

            #[tokio::test]
            #[ignore = "needs bubblewrap; run tests/run"]
            async fn sandboxed() {
                super::$promise(crate::Rig::sandboxed()).await;
            }
        }
    )+};
}

with_and_without_sandbox! {
    a_command_gives_its_output_in_order_its_exit_code_and_the_files_it_changed,
    a_command_sees_only_the_variables_that_it_is_given,
    nothing_that_a_command_starts_outlives_it,
    endless_output_is_stopped_and_leaves_no_part_of_a_secret,
    a_command_that_hangs_is_stopped,
    a_cancelled_command_is_stopped,
    memory_is_capped_for_one_process_and_for_all_together,
    a_file_cannot_grow_past_the_cap,
}

fn capped(script: &str, caps: Caps) -> Command {
    Command { caps, ..command(script) }
}

fn with_secret(name: &str, command: Command) -> Command {
    Command { secrets: Secrets([(name.to_owned(), "swordfish-0123456789".to_owned())].into()), ..command }
}

async fn a_command_gives_its_output_in_order_its_exit_code_and_the_files_it_changed(rig: Rig) {
    rig.put("kept", "");
    rig.put("old", "");
    let ran =
        rig.run("cat; echo one; echo two >&2; printf '\\xff'; rm old; mkdir a; touch a/new; exit 3").await;
    assert_eq!((&*ran.output, ran.ending), ("one\ntwo\n\u{fffd}", Ending::Exit(3)));
    assert_eq!((ran.changed, ran.removed), (vec!["a/new".to_owned()], vec!["old".to_owned()]));
    assert_eq!(rig.run("false").await.ending, Ending::Exit(1));
    assert_refused(rig.serve(command("echo \0")).await, "no NUL");
}

async fn a_command_sees_only_the_variables_that_it_is_given(rig: Rig) {
    let ran = rig
        .serve(with_secret("API_KEY", command("compgen -e | sort | xargs; echo ${#API_KEY}")))
        .await
        .unwrap();
    assert_eq!(ran.output, "API_KEY BATON_COMMAND HOME LANG NO_COLOR PATH PWD SHLVL TERM\n20\n");
    assert_refused(rig.serve(with_secret("LD_PRELOAD", command("true"))).await, "another name");
}

async fn nothing_that_a_command_starts_outlives_it(rig: Rig) {
    let daemon = "(setsid sh -c 'touch apart; exec sleep 600' &); until [ -e apart ]; do sleep 0.05; done";
    let ran = rig.run(&format!("{HOLD} sleep 600 & env -i sleep 600 & {daemon}; echo done")).await;
    assert_eq!((&*ran.output, ran.ending), ("done\n", Ending::Exit(0)));
    rig.until_no_process_is_left().await;
}

async fn endless_output_is_stopped_and_leaves_no_part_of_a_secret(rig: Rig) {
    let endless = capped(&format!("{HOLD} yes $KEY"), Caps { output: 21 * 100 + 9, ..CAPS });
    let ran = rig.serve(with_secret("KEY", endless)).await.unwrap();
    assert_eq!((ran.ending, ran.output), (Ending::Output(2109), "swordfish-0123456789\n".repeat(100)));
    rig.until_no_process_is_left().await;
}

async fn a_command_that_hangs_is_stopped(rig: Rig) {
    rig.put("held", "");
    let time = Duration::from_secs(1);
    let ran = rig.serve(capped(&format!("{HOLD} trap '' TERM; sleep 600"), Caps { time, ..CAPS })).await;
    assert_eq!(ran.unwrap().ending, Ending::Time(time));
    rig.until_no_process_is_left().await;
}

async fn a_cancelled_command_is_stopped(rig: Rig) {
    let script = format!("{HOLD} setsid sleep 600 & sleep 600");
    tokio::select! {
        ran = rig.run(&script) => panic!("{ran:?}"),
        () = until("it has started", || rig.path("started").exists()) => {}
    }
    rig.until_no_process_is_left().await;
}

async fn memory_is_capped_for_one_process_and_for_all_together(rig: Rig) {
    let caps = Caps { memory: 32 << 20, ..CAPS };
    let ran = rig.serve(capped("dd if=/dev/zero of=/dev/null bs=64M count=1", caps)).await.unwrap();
    assert!(ran.ending == Ending::Exit(1) && ran.output.contains("memory"), "{ran:?}");
    // dd fills its buffer, and then waits for a reader that never reads.
    let several =
        format!("{HOLD} for _ in 1 2 3; do dd if=/dev/zero bs=16M count=1 | sleep 600 & done; wait");
    assert_eq!(rig.serve(capped(&several, caps)).await.unwrap().ending, Ending::Memory(32 << 20));
    rig.until_no_process_is_left().await;
}

async fn a_file_cannot_grow_past_the_cap(rig: Rig) {
    let ran = rig.serve(capped("yes > big; exit", Caps { file: 1 << 20, ..CAPS })).await.unwrap();
    assert!(ran.output.contains("File size limit exceeded"), "{ran:?}");
    assert_eq!(rig.path("big").metadata().unwrap().len(), 1 << 20);
}

#[tokio::test]
async fn without_a_sandbox_what_cannot_be_enforced_is_refused() {
    let rig = Rig::unconfined();
    assert_refused(rig.serve(capped("touch ran", Caps { network: false, ..CAPS })).await, "off the network");
    let others = Command { owned: owned("notes", Some("scribe")), ..command("touch ran") };
    assert_refused(rig.serve(others).await, "which scribe owns");
    assert!(!rig.path("ran").exists());
    rig.serve(Command { owned: owned("notes", None), ..command("touch ran") }).await.unwrap();
    assert!(rig.path("ran").exists());
}
