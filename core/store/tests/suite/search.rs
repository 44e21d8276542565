use baton_protocol::File;
use baton_store::{MessageId, NewMessage, Query, Reach, Search, Source, Tx};

use crate::{Database, SECOND, START, begin, later, on_disk, open, thread};

on_both!(
    both_databases_find_the_same_words_and_take_no_query_for_syntax,
    the_index_follows_edits_erasures_and_retention,
    the_index_can_be_rebuilt,
    a_text_of_any_size_is_indexed,
);

const EVERYWHERE: Reach<'_> =
    Reach { thread: None, channel: None, person: None, others: baton_store::OtherChannels::All, asker: None };

async fn post(tx: &mut Tx, text: &str) -> MessageId {
    let thread = thread(tx, "1").await;
    tx.add_message(&thread, NewMessage::new(Source::Person, "ann", text)).await.unwrap().id
}

/// The texts of messages, and then the names of files.
async fn find(tx: &mut Tx, query: &str) -> Vec<String> {
    while !tx.index_batch().await.unwrap() {}
    let search = Search { any_of: &[Query::new(query).unwrap()], bot: None, limit: 10 };
    let (mut texts, files) = (Vec::new(), tx.find_files(search, EVERYWHERE).await);
    for found in tx.find_messages(search, EVERYWHERE).await.unwrap() {
        texts.push(tx.message(found.id).await.unwrap().text);
    }
    texts.into_iter().chain(files.unwrap().into_iter().map(|file| file.name)).collect()
}

async fn both_databases_find_the_same_words_and_take_no_query_for_syntax(database: &Database) {
    let mut tx = begin(&open(database).await).await;
    let texts = [
        "We released v2.1 at the Café",
        "mail ann@example.org, NOT bob",
        "来週は東京で会議",
        "Привет, МИР",
        "it's near",
    ];
    for text in texts {
        post(&mut tx, text).await;
    }
    for (query, found) in [
        ("cafe release", Some(0)),
        ("V2", Some(0)),
        ("when was the release?", Some(0)),
        ("example.org", Some(1)),
        ("mail NOT bob", Some(1)),
        ("mail & !bob", Some(1)),
        ("\"mail", Some(1)),
        ("^mail:* \\ \0 ')(", Some(1)),
        ("東京", Some(2)),
        ("мир", Some(3)),
        ("NEAR(", Some(4)),
        ("京東", None),
        ("rel*", None),
        ("cafe OR mail", None),
        ("cafe | mail", None),
        ("words:cafe", None),
    ] {
        assert_eq!(find(&mut tx, query).await, Vec::from_iter(found.map(|at| texts[at])), "{query}");
    }
}

async fn the_index_follows_edits_erasures_and_retention(database: &Database) {
    let store = open(database).await;
    let mut tx = begin(&store).await;
    let (edited, erased) = (post(&mut tx, "herring").await, post(&mut tx, "swordfish").await);
    tx.add_file(erased, &File::new("fish.txt", "text/plain", "a swordfish"), None).await.unwrap();
    tx.add_file(edited, &File::new("empty.txt", "text/plain", ""), None).await.unwrap();
    assert_eq!(find(&mut tx, "swordfish").await, ["swordfish", "fish.txt"]);
    let mut tx = later(&store, tx, START).await;

    tx.edit_message(edited, "salmon").await.unwrap();
    tx.erase_message(erased).await.unwrap();
    let mut tx = later(&store, tx, START + SECOND).await;
    assert!(store.is_shared() || !on_disk(database, "swordfish"));
    assert_eq!(find(&mut tx, "salmon").await, ["salmon"]);
    assert_eq!([find(&mut tx, "herring").await, find(&mut tx, "swordfish").await].concat(), [""; 0]);

    while !tx.prune(START + SECOND, 10).await.unwrap() {}
    tx.commit().await.unwrap();
    store.close().await;
    assert!(store.is_shared() || !on_disk(database, "salmon"));
}

async fn the_index_can_be_rebuilt(database: &Database) {
    let store = open(database).await;
    let mut tx = begin(&store).await;
    for number in 0..300 {
        post(&mut tx, &format!("parcel p{number}")).await;
    }
    assert_eq!(find(&mut tx, "p299").await, ["parcel p299"]);
    tx.commit().await.unwrap();
    database.run("DELETE FROM recall_messages WHERE rowid > 100").await;

    let mut tx = begin(&store).await;
    assert_eq!(find(&mut tx, "p299").await, [""; 0]);
    tx.rebuild_index().await.unwrap();
    assert!(tx.is_indexed().await.unwrap());
    assert_eq!(
        [find(&mut tx, "p299").await, find(&mut tx, "p0").await].concat(),
        ["parcel p299", "parcel p0"]
    );
}

async fn a_text_of_any_size_is_indexed(database: &Database) {
    let mut tx = begin(&open(database).await).await;
    let long: String = (0..30_000).map(|number| format!("{number:040} ")).collect();
    let message = post(&mut tx, &format!("{} needle {long}", "語x".repeat(100) + &"é".repeat(5000))).await;
    let cut_in_a_character = format!("needle  {}", "語".repeat(100_000));
    tx.add_file(message, &File::new("long.txt", "text/plain", cut_in_a_character), None).await.unwrap();
    tx.add_file(message, &File::new("photo.png", "image/png", b"\x89PNG needle".to_vec()), None)
        .await
        .unwrap();
    assert_eq!(find(&mut tx, "needle").await[1..], ["long.txt"]);
    assert_eq!(find(&mut tx, "photo").await, ["photo.png"]);
}
