//! Documents, photos and voice notes, from a person's client to the model.

use baton_fakes::model::{KEY, says};
use baton_fakes::samples::{sample, wav};
use baton_fakes::stage::{Bot, Say, Stage};
use baton_fakes::synapse::Nio;
use baton_protocol::File;

use super::{Team, slack_socket, synapse, texts};

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs Synapse, matrix-nio, the sample files and Whisper; run tests/run"]
async fn what_people_send_through_synapse_reaches_the_model_encrypted_or_not() {
    let synapse = synapse().await;
    let mut team = Team::new(synapse.clone()).await;
    team.fleet("transcription: embedded/openai/whisper-tiny");
    for name in ["HF_ENDPOINT", "HTTP_PROXY", "HTTPS_PROXY"] {
        team.baton.unset(name);
    }
    team.baton
        .set("BATON_CACHE", std::env::var("BATON_CACHE").expect("BATON_CACHE is not set; run tests/run"));
    team.baton.model.respond(|_| says("Seen."));
    let (mut nio, ()) = tokio::join!(Nio::start(&synapse.person), team.start());
    let secret_room = nio.open_direct(synapse.account(Bot::First).as_str()).await;
    let membership = format!("rooms/{secret_room}/state/m.room.member/{}", synapse.account(Bot::First));
    crate::harness::eventually("it joins", async || {
        (synapse.person.get(&membership).await["membership"] == "join").then_some(())
    })
    .await;

    let files = [
        (sample("invoice.pdf"), "Design | 12 | 960.50"),
        (sample("invoice.docx"), "Café Müller owes"),
        (sample("sheet.xlsx"), "Café |  | 290.25"),
        (sample("slides.odp"), "Tromsø"),
        (sample("locked.pdf"), "locked with a password"),
        (sample("bomb.docx"), "too large once it is unpacked"),
        (File::new("note.ogg", "audio/ogg", sample("note.ogg").bytes), "tomorrow morning"),
        (sample("photo.jpg"), "Attached image"),
    ];
    for is_encrypted in [true, false] {
        for (file, words) in &files {
            if is_encrypted {
                nio.send_encrypted_file(&secret_room, file).await;
                assert!(nio.next().await.encrypted);
            } else {
                let mut say = Say::text("see this").mentioning(Bot::First).with_file(file.clone());
                say.is_voice = file.media_type == "audio/ogg";
                synapse.replies(&synapse.say(say).await, 1).await;
            }
            let request = team.baton.model.next_request().await;
            assert!(request.last_user_text().contains(words), "{}: {}", file.name, request.last_user_text());
            let sizes: Vec<_> = request.images().iter().map(|(_, bytes)| bytes.len() < 500_000).collect();
            assert_eq!(sizes, [true].repeat(usize::from(file.name == "photo.jpg")));
        }
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_provider_transcribes_a_voice_note_and_its_refusal_is_told() {
    let mut team = Team::new(slack_socket().await).await;
    for (key, told) in [(KEY, "Booked."), ("a-wrong-key", "That voice note was not heard")] {
        team.fleet(&format!(
            "transcription: {{ name: whisper, url: '{}', key: {key} }}",
            team.baton.model.url()
        ));
        team.baton.model.script([says("Book a table for two"), says("Booked.")]);
        team.start().await;

        let spoken = team.stage.say(Say::text("").mentioning(Bot::First).with_voice_note(wav())).await;
        let replies = team.final_replies(&spoken, 1).await;
        assert!(texts(&replies)[0].contains(told), "{replies:?}");
        team.baton.stop().await;
    }
    assert!(team.baton.model.requests()[0].last_user_text().contains("Book a table for two"));
}
