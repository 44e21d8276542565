//! Replicas that differ for a while, in their fleet or in their version.

use crate::harness::on_postgres;
use baton_fakes::model::{hangs, says};

use super::Replica;
use crate::harness::{Baton, Database, eventually};

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_replica_whose_fleet_is_behind_leaves_the_work_to_one_that_knows_the_new_bot() {
    let baton = Baton::on(Database::Postgres).await;
    baton.fleet("limits: { parallel_runs: 1 }");
    baton.bot("lead", "");
    baton.model.respond(|_| says("Here.").after(std::time::Duration::from_millis(50)));
    let old = Replica::start(&baton).await;
    let newer = baton.path("newer");
    std::fs::create_dir(&newer).unwrap();
    for file in ["fleet.yaml", "lead.yaml"] {
        std::fs::copy(baton.fleet_folder().join(file), newer.join(file)).unwrap();
    }
    std::fs::write(newer.join("scout.yaml"), "name: scout\ninstructions: You are new.\n").unwrap();
    let mut new = Replica::of(&baton, baton.command(&["serve", "--fleet", "newer"])).await;
    // An old one that starts later does not make its fleet the newest.
    let restarted = Replica::start(&baton).await;

    let threads = ["1", "2", "3", "4", "5", "6"];
    for thread in threads {
        new.say("scout", thread, "Anyone?").await;
    }
    old.say("lead", "t", "And you?").await;

    for thread in threads {
        assert_eq!(new.replies("scout", thread).await, ["Here."]);
    }
    assert_eq!(old.replies("lead", "t").await, ["Here."]);
    let is_behind = async |replica: &Replica| {
        replica.get("/v1/status").await["notes"].to_string().contains("takes no work")
    };
    assert!(is_behind(&restarted).await && !is_behind(&new).await);

    new.signal("TERM").await;
    assert!(new.ended().await.success());
    old.say("lead", "rolled-back", "Still there?").await;
    assert_eq!(old.replies("lead", "rolled-back").await, ["Here."]);
    eventually("the old fleet leads again", async || (!is_behind(&restarted).await).then_some(())).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_replica_stops_cleanly_once_a_newer_version_has_changed_the_tables() {
    let baton = Baton::on(Database::Postgres).await;
    baton.bot("lead", "");
    baton.model.script([hangs(), says("Done.")]);
    let mut old = Replica::start(&baton).await;
    old.say("lead", "t", "Go").await;
    baton.model.next_request().await;
    let run = async |sql| on_postgres(baton.variable("BATON_DATABASE"), sql).await.unwrap();

    run("INSERT INTO migrations VALUES (9999)").await;

    assert_eq!(old.ended().await.code(), Some(1));
    assert!(old.log().contains("written by a newer Baton (format 9999"));
    assert_eq!(run("SELECT COUNT(*) FROM holders").await, ["0"], "it has given up its leases");
    // This version stands in for the newer one.
    run("DELETE FROM migrations WHERE number = 9999").await;
    assert_eq!(Replica::start(&baton).await.replies("lead", "t").await, ["Done."]);
}
