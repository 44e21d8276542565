//! Threads' logs, files, histories, and erasure.

use baton_protocol::{Attachment, File, PostId};
use baton_store::{
    Body, ChargeId, EntryId, Fetch, Head, Message, MessageId, NewMessage, NewPrefix, Page, RequestRecord,
    Source,
};

use crate::*;

on_both![
    every_part_of_an_address_tells_threads_apart,
    odd_text_is_kept_as_text,
    logs_are_paged_oldest_first,
    a_conversation_is_shown_what_others_said_since_its_floor,
    files_are_kept_whole_and_found_by_name,
    a_fetch_is_finished_once,
    a_history_keeps_its_entries_requests_and_pages,
    erasure_reaches_every_copy_of_a_message,
];

async fn post(tx: &mut Tx, thread_name: &str, id: &str, text: &str) -> Message {
    let (thread, id) = (thread(tx, thread_name).await, PostId::new(id));
    let new = NewMessage { post: Some(&id), ..NewMessage::new(Source::Person, "ann", text) };
    tx.add_message(&thread, new).await.expect("a message")
}

fn texts(messages: Vec<Message>) -> Vec<String> {
    messages.into_iter().map(|message| message.text).collect()
}

fn said(text: &str) -> Body {
    Body::user(text)
}

async fn every_part_of_an_address_tells_threads_apart(database: &Database) {
    let mut tx = begin(&open(database).await).await;
    let channel = || Address::channel("slack", "T", "C");
    let others = [("matrix", "T", "C"), ("slack", "", "C"), ("slack", "T", "c"), ("slack", "T\",\"", "C\0")];
    let addresses =
        [channel(), channel().in_thread(""), channel().in_thread("null"), channel().direct_to("U".into())];
    for address in addresses.into_iter().chain(others.map(|(a, b, c)| Address::channel(a, b, c))) {
        assert_eq!(tx.thread_at(&address).await.unwrap(), None);
        let thread = tx.open_thread(&address).await.unwrap();
        assert_eq!(thread.address, address);
        assert_eq!(tx.open_thread(&address).await.unwrap(), thread);
    }
}

async fn odd_text_is_kept_as_text(database: &Database) {
    let mut tx = begin(&open(database).await).await;
    let run = run(&mut tx, "lane").await;
    for text in ["", "語🙂\r\n\u{FEFF}", "'); DROP TABLE messages; -- $1 ? \\u0000", "1.10", "a\0b"] {
        let id = post(&mut tx, "1", text, text).await.id;
        let found = tx.message_in(run.thread, &text.into()).await.unwrap().unwrap();
        assert_eq!((found.id, found.text), (id, text.replace('\0', "\u{FFFD}")));

        let entry = tx.add_entry(&run, None, &said(text)).await.unwrap();
        assert_eq!(tx.entries(run.conversation, entry).await.unwrap()[0].body, said(text));
    }
}

async fn logs_are_paged_oldest_first(database: &Database) {
    let mut tx = begin(&open(database).await).await;
    let first = post(&mut tx, "1", "a", "draft").await;
    for (thread, text) in [("2", "b"), ("1", "c"), ("1", "d")] {
        post(&mut tx, thread, text, text).await;
    }
    tx.edit_message(first.id, "a").await.unwrap();

    assert_eq!(texts(tx.thread_log(first.thread, MessageId::default(), 2).await.unwrap()), ["a", "c"]);
    assert_eq!(texts(tx.thread_log(first.thread, first.id, 9).await.unwrap()), ["c", "d"]);
    assert_eq!(texts(tx.channel_log(&address("any"), first.id, 2).await.unwrap()), ["b", "c"]);
}

async fn a_conversation_is_shown_what_others_said_since_its_floor(database: &Database) {
    let mut tx = begin(&open(database).await).await;
    let hidden = post(&mut tx, "1", "0", "before the floor").await;
    tx.restart_thread(hidden.thread, hidden.id, None).await.unwrap();
    assert!(!tx.has_conversations(hidden.thread).await.unwrap());
    let (run, thread) = (run(&mut tx, "lane").await, thread(&mut tx, "1").await);
    assert!(tx.has_conversations(thread.id).await.unwrap());

    let own =
        NewMessage { conversation: Some(run.conversation), ..NewMessage::new(Source::Bot, "ada", "own") };
    tx.add_message(&thread, own).await.unwrap();
    for source in [Source::Person, Source::Notice, Source::Bot, Source::Command, Source::Report] {
        tx.add_message(&thread, NewMessage::new(source, "other", source.word())).await.unwrap();
    }
    let input = post(&mut tx, "1", "1", "its input").await;
    tx.add_input(&run, Some(input.id), None).await.unwrap();

    let conversation = tx.conversation(run.conversation).await.unwrap();
    assert_eq!(texts(tx.unseen_messages(&conversation, 9).await.unwrap()), ["person", "bot", "report"]);
    assert_eq!(texts(tx.unseen_messages(&conversation, 2).await.unwrap()), ["bot", "report"]);
    assert_eq!(tx.runs_given(input.id).await.unwrap(), [run]);
}

async fn files_are_kept_whole_and_found_by_name(database: &Database) {
    let mut tx = begin(&open(database).await).await;
    let message = post(&mut tx, "1", "a", "").await;
    let file = |bytes: Vec<u8>| File::new("a.bin", "application/octet-stream", bytes);
    let (empty, full) = (file(Vec::new()), file((0..=255).collect()));
    let older = tx.add_file(message.id, &empty, None).await.unwrap();
    let newer = tx.add_file(message.id, &full, None).await.unwrap();
    let missing = tx.add_file(message.id, &empty, Some("too large")).await.unwrap();

    for (id, content) in [(older, Some(empty)), (newer, Some(full)), (missing, None)] {
        assert_eq!(tx.file(id).await.unwrap(), content);
    }
    assert_eq!(
        tx.files_of(message.id).await.unwrap().iter().map(|file| file.size).collect::<Vec<_>>(),
        [0, 256, 0]
    );
    assert_eq!(tx.file_named(message.thread, "a.bin").await.unwrap(), Some(newer));
    assert_eq!(tx.file_named(message.thread, "b.bin").await.unwrap(), None);
}

async fn a_fetch_is_finished_once(database: &Database) {
    let mut tx = begin(&open(database).await).await;
    let Message { id: message, thread, .. } = post(&mut tx, "1", "a", "").await;
    let attachments = vec![Attachment::new("a.png", "image/png", "handle")];
    let fetch = Fetch { message, connection: connection("ada"), context: true, attachments, asked_at: START };
    tx.add_fetch(&fetch).await.unwrap();
    tx.add_fetch(&Fetch { connection: connection("eve"), ..fetch.clone() }).await.unwrap();
    assert_eq!(tx.fetch(message).await.unwrap(), Some(fetch));
    assert_eq!(tx.unfetched(&connection("ada"), 9).await.unwrap(), [message]);
    assert_eq!(tx.fetching_since(thread).await.unwrap(), Some(START));

    assert!(tx.finish_fetch(message).await.unwrap() && !tx.finish_fetch(message).await.unwrap());
    assert_eq!(tx.fetching_since(thread).await.unwrap(), None);
}

async fn a_history_keeps_its_entries_requests_and_pages(database: &Database) {
    let mut tx = begin(&open(database).await).await;
    let (earlier, run) = (run(&mut tx, "lane").await, run(&mut tx, "lane").await);
    let first_entry = tx.add_entry(&earlier, None, &said("one")).await.unwrap();
    let last_entry = tx.add_entry(&run, None, &said("two")).await.unwrap();
    let all = tx.entries(run.conversation, EntryId::default()).await.unwrap();
    assert_eq!(all.iter().map(|entry| entry.id).collect::<Vec<_>>(), [first_entry, last_entry]);
    assert_eq!(tx.entries_of(&run).await.unwrap(), all[1..]);

    let mut conversation = tx.conversation(run.conversation).await.unwrap();
    (conversation.prefix.last, conversation.seen) = (last_entry, MessageId(7));
    tx.save_conversation(&conversation).await.unwrap();
    assert_eq!(tx.conversation(run.conversation).await.unwrap(), conversation);

    let head = Head { digest: "d".into(), instructions: "Help.".into(), tools: serde_json::json!([]) };
    tx.add_head(&head.digest, &head.instructions, &head.tools).await.unwrap();
    tx.add_head(&head.digest, &head.instructions, &head.tools).await.unwrap();
    assert_eq!(tx.head("d").await.unwrap(), head);
    let (charge, head, new_prefix) = (ChargeId(1), head.digest, Some(NewPrefix::First));
    let request =
        RequestRecord { run: run.id, charge, head, first_entry, last_entry, new_prefix, created_at: START };
    tx.add_request(&request).await.unwrap();
    assert_eq!(tx.requests_of(run.id).await.unwrap(), [request]);

    let page = Page { requested: "/a".into(), url: "/b".into(), title: "B".into(), text: "hello".into() };
    tx.add_page(run.id, &page).await.unwrap();
    assert_eq!(
        (tx.pages_of(run.id).await.unwrap(), tx.pages_of(earlier.id).await.unwrap()),
        (vec![page], vec![])
    );
}

async fn erasure_reaches_every_copy_of_a_message(database: &Database) {
    let store = open(database).await;
    let mut tx = begin(&store).await;
    let (run, text) = (run(&mut tx, "lane").await, "swordfish ".repeat(1000));
    let (message, _copy) = (post(&mut tx, "1", "a", &text).await, post(&mut tx, "2", "a", &text).await);
    let file = tx.add_file(message.id, &File::new("a", "text/plain", text.clone()), None).await.unwrap();
    tx.add_entry(&run, Some(message.id), &said(&text)).await.unwrap();
    let mut tx = later(&store, tx, START).await;

    assert_eq!(tx.copies_of(&Address::channel("slack", "T", "other"), &"a".into()).await.unwrap(), []);
    let copies = tx.copies_of(&Address::channel("slack", "", ""), &"a".into()).await.unwrap();
    assert_eq!(copies.len(), 2);
    for copy in copies {
        tx.erase_message(copy.id).await.unwrap();
    }
    assert_eq!(
        tx.message(message.id).await.unwrap(),
        Message { text: String::new(), erased: true, ..message }
    );
    assert_eq!(tx.file(file).await.unwrap(), None);
    assert_eq!(tx.entries_of(&run).await.unwrap()[0].body, said("[a deleted message]"));
    assert!(tx.conversation(run.conversation).await.unwrap().erased);
    tx.commit().await.unwrap();
    store.close().await;
    assert!(store.is_shared() || !on_disk(database, "swordfish"));
}
