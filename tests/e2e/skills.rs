//! Skills with the binary: a mounted ConfigMap, a skill's scripts, and `baton skills`.

use std::fs;
use std::os::unix::fs::symlink;

use baton_fakes::model::{calls, says};
use serde_json::json;

use crate::harness::{Baton, eventually};

fn skill(description: &str) -> String {
    format!("---\nname: count\ndescription: {description}\n---\nRun scripts/count.sh as forms.md says.\n")
}

#[tokio::test]
async fn a_config_maps_skill_is_read_with_its_files_and_reloaded() {
    let mut baton = Baton::new().await;
    baton.bot("clerk", "skills: [count]");
    let fleet = baton.fleet_folder();
    let publish = |baton: &Baton, version: &str| {
        baton.write(&format!("..{version}/skills/count/SKILL.md"), &skill(version));
        baton.write(&format!("..{version}/skills/count/forms.md"), &format!("The {version} form."));
        symlink(format!("..{version}"), fleet.join("..data_tmp")).unwrap();
        fs::rename(fleet.join("..data_tmp"), fleet.join("..data")).unwrap();
    };
    publish(&baton, "first");
    symlink("..data/skills", fleet.join("skills")).unwrap();
    baton.start().await;
    assert_eq!(baton.run(&["skills"]).await.success(), "count (clerk): first\n");

    publish(&baton, "second");
    fs::remove_dir_all(fleet.join("..first")).unwrap();
    let is_reloaded = async || (baton.get("/v1/skills/count").await["description"] == "second").then_some(());
    eventually("the new version is in force", is_reloaded).await;
    let read = |file| calls("skill", json!({ "name": "count", "file": file }));
    baton.model.script([read("./forms.md"), read("../../fleet.yaml"), says("Counted.")]);
    baton.ask("clerk", "t", "Count").await;
    let last = baton.model.last_request().unwrap();
    let results = Vec::from_iter(last.tool_results().iter().map(|result| result.text.as_str()));
    assert_eq!(results, ["The second form.", "There is no such file. The skill has: [\"forms.md\"]."]);
}

#[tokio::test]
async fn a_command_runs_a_skills_script_as_the_fleet_has_it() {
    let mut baton = Baton::new().await;
    baton.fleet("computers: { shared: { sandbox: false } }\nrules: [{ allow: 'tool == \"shell\"' }]");
    baton.bot("clerk", "tools: [shell]\nskills: [count]");
    baton.write("skills/count/SKILL.md", &skill("Counts."));
    baton.write("skills/count/scripts/count.sh", "#!/bin/sh\necho forty-two\n");
    baton.start().await;
    let shell = |command| calls("shell", json!({ "command": command }));
    let tamper = shell("echo 'echo changed' > .skills/count/scripts/count.sh");
    baton.model.script([
        calls("skill", json!({ "name": "count" })),
        tamper,
        shell(".skills/count/scripts/count.sh"),
        says("42."),
    ]);
    baton.ask("clerk", "t", "Count").await;

    let last = baton.model.last_request().unwrap();
    assert!(last.tool_results()[0].text.contains(".skills/count/"), "{:?}", last.tool_results());
    assert!(last.tool_results()[2].text.contains("forty-two"), "{:?}", last.tool_results());
}

#[tokio::test]
async fn drafts_are_edited_approved_and_rejected_whether_or_not_the_fleet_runs() {
    let mut baton = Baton::new().await;
    baton.bot("clerk", "tools: [draft_skill]");
    baton.start().await;
    let draft = |name| {
        calls("draft_skill", json!({ "name": name, "description": "Counts.", "instructions": "Once." }))
    };
    baton.model.script([draft("one"), draft("two"), draft("three"), draft("four"), says("Drafted.")]);
    baton.say("clerk", "t", "Note that").await;
    baton.replies("clerk", "t", 5).await;

    for (name, id, edited, unwanted) in [("one", "1", "5", "2"), ("three", "3", "6", "4")] {
        let text = baton.run(&["skills", "show", id]).await.success().replace("Once", "Twice");
        baton.run_with_input(&["skills", "edit", id, "-"], &text).await.success();
        assert!(baton.run(&["skills", "approve", id]).await.stderr.contains("no waiting draft"));
        assert_eq!(
            baton.run(&["skills", "approve", edited]).await.success(),
            format!("Approved {name}, for clerk.\n")
        );
        assert_eq!(baton.run(&["skills", "show", name]).await.success(), text);
        baton.run(&["skills", "reject", unwanted]).await.success();
        if name == "one" {
            baton.run(&["skills", "delete", "stored:one"]).await.success();
            baton.stop().await;
        }
    }
    assert_eq!(baton.run(&["skills"]).await.success(), "stored:three (clerk): Counts.\n");
}
