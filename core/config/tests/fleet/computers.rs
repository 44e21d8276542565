use std::time::Duration;

use baton_config::{Computer, Remote};

use crate::{SCOUT, assert_one_problem, environment, fleet, refused};

#[test]
fn every_bot_has_the_shared_sandbox_without_a_network_unless_it_names_another() {
    let fleet = fleet(&[], &environment());
    let shared = fleet.computer_of("scout").unwrap();
    assert_eq!(shared, &Computer::local("shared"));
    assert!(shared.sandbox && !shared.network && !shared.is_personal());
}

#[test]
fn a_remote_computer_is_a_persons_own_unless_it_is_said_to_be_a_sandbox() {
    let text = "computers:\n  laptop: {remote: true, memory: 1.5GB}\n  shared:\n    token: ${POD}\n    sandbox: true\n";
    let fleet = fleet(&[("fleet.yaml", text)], &environment().with("POD", "0123456789abcdef"));
    let (laptop, pod) = (&fleet.computers["laptop"], &fleet.computers["shared"]);
    assert!(laptop.is_personal() && !pod.is_personal());
    assert_eq!(laptop.memory, 1536 << 20);
    assert_eq!(
        pod.remote,
        Some(Remote { token: Some("0123456789abcdef".into()), wait: Duration::from_secs(3600) })
    );
    assert!(fleet.secrets().contains(&"0123456789abcdef".into()));
    assert!(!fleet.to_json().to_string().contains("0123456789abcdef"));
}

#[test]
fn each_mistake_in_a_computer_is_one_problem() {
    let cases = [
        ("box: {wait: 1h}", "2: computers.box.wait", "without `remote: true`"),
        ("box: {token: short}", "2: computers.box.token", "16 or more"),
        ("box: {remote: true, workspace: /srv}", "2: computers.box.workspace", "--dir"),
        ("box: {workspace: work}", "2: computers.box.workspace", "an absolute path"),
        ("box: {sandbox: false, network: false}", "2: computers.box.network", "has no effect"),
        ("box: {memory: 512}", "2: computers.box.memory", "a size"),
        ("box: {memory: 1MB}", "2: computers.box.memory", "at least 16MB"),
        ("box: {max_output: 1GB}", "2: computers.box.max_output", "at most 8MB"),
        ("a: {workspace: /srv/a}\n  b: {workspace: /srv/a/b}", "3: computers.b.workspace", "overlaps"),
        ("a: {token: 0123456789abcdef}\n  b: {token: 0123456789abcdef}", "3: computers.b.token", "its own"),
    ];
    assert_one_problem("fleet.yaml", "computers:\n  ", &cases);
    let cases = [
        ("computer: shard", "3: computer", "did you mean `shared`?"),
        ("owns: [../notes]", "3: owns[0]", "a folder in the workspace"),
        ("owns: [/notes]", "3: owns[0]", "a folder in the workspace"),
        ("owns: [.]", "3: owns[0]", "a folder in the workspace"),
    ];
    assert_one_problem("scout.yaml", SCOUT, &cases);
}

#[test]
fn a_folder_has_one_owner_on_each_computer() {
    let (scout, writer) =
        (format!("{SCOUT}owns: [./notes/]"), "name: writer\ninstructions: Write.\nowns: [Notes/old]\n");
    let problems = refused(&[("scout.yaml", &scout), ("writer.yaml", writer)], &environment()).to_string();
    assert!(problems.contains("overlaps `notes`, which is owned in scout.yaml"), "{problems}");

    let apart = format!("{writer}computer: own");
    let files = [("scout.yaml", &*scout), ("writer.yaml", &apart), ("fleet.yaml", "computers: {own: {}}")];
    let fleet = fleet(&files, &environment());
    assert_eq!(fleet.owned_on("shared").collect::<Vec<_>>(), [("notes", &"scout".into())]);
}
