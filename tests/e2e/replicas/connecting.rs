//! The ways to a database: through a pooler, over TLS, and with few connections.

use baton_fakes::model::says;

use super::Replica;
use super::postgres::{Postgres, count};
use crate::harness::Baton;

async fn lead(database: &str) -> Baton {
    let mut baton = Baton::new().await;
    baton.bot("lead", "");
    baton.set("BATON_DATABASE", database);
    baton
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_stock_pgbouncer_serves_in_session_mode() {
    let postgres = Postgres::new().await;
    let (_bouncer, url) = postgres.bouncer("session").await;
    let baton = lead(&url).await;
    baton.model.script([says("One."), says("Two.")]);

    // The second is given the server's sessions that the first has used.
    for answer in ["One.", "Two."] {
        let replica = Replica::start(&baton).await;
        replica.say("lead", answer, "Go").await;
        assert_eq!(replica.replies("lead", answer).await, [answer]);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_pgbouncer_in_transaction_mode_is_refused_with_the_remedy() {
    let postgres = Postgres::new().await;
    let (_bouncer, url) = postgres.bouncer("transaction").await;

    let refusal = lead(&url).await.run(&["serve"]).await.stderr;

    assert!(refusal.contains("pool_mode = session"), "{refusal}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn tls_is_checked_as_libpq_checks_it() {
    let mut postgres = Postgres::new().await;
    let refusal = lead(&(postgres.url() + "?sslmode=require")).await.run(&["tasks"]).await.stderr;
    assert!(refusal.contains("does not support TLS"), "{refusal}");
    let root = postgres.encrypt().await.display().to_string();
    let own = root.replace("root.crt", "data/server.crt");
    let (by_name, by_number) = (postgres.url().replace("127.0.0.1", "localhost"), postgres.url());

    for (url, query, is_root_the_systems, refusal) in [
        (&by_number, "sslmode=require".to_owned(), false, ""),
        (&by_name, "sslmode=verify-full".to_owned(), true, ""),
        (&by_name, "sslrootcert=system".to_owned(), true, ""),
        (&by_name, format!("sslmode=verify-full&sslrootcert={root}"), false, ""),
        (&by_name, format!("sslmode=verify-full&sslrootcert={own}"), false, ""),
        (&by_number, format!("sslmode=verify-ca&sslrootcert={root}"), false, ""),
        (&by_name, "sslmode=verify-full".to_owned(), false, "UnknownIssuer"),
        (&by_name, "sslrootcert=system".to_owned(), false, "UnknownIssuer"),
        (&by_number, "sslrootcert=system".to_owned(), true, "not valid for name"),
    ] {
        let mut baton = lead(&format!("{url}?{query}")).await;
        if is_root_the_systems {
            baton.set("SSL_CERT_FILE", &root);
        }
        let said = baton.run(&["tasks"]).await.stderr;
        assert!(said.contains(refusal) && said.is_empty() == refusal.is_empty(), "{query}: {said}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL; run tests/run"]
async fn a_busy_replica_makes_no_more_connections_than_it_may() {
    let postgres = Postgres::new().await;
    let baton = lead(&postgres.url()).await;
    let threads = Vec::from_iter((0..40).map(|thread| thread.to_string()));
    baton.model.script(threads.iter().map(|_| says("Done.")));
    let replica = Replica::of(&baton, baton.command(&["serve", "--connections", "8"])).await;

    futures::future::join_all(threads.iter().map(|thread| replica.say("lead", thread, "Go"))).await;
    replica.idle().await;

    let made =
        count(&postgres.url(), "SELECT COUNT(*) FROM pg_stat_activity WHERE application_name = 'baton'")
            .await;
    assert!((4..=8).contains(&made.unwrap()), "{made:?}");
}
