use std::ops::ControlFlow;

use super::Gguf;
use crate::{Event, Generator, Prompt, Written};

fn write(generator: &mut Generator, text: &str, grammar: Option<&str>, context: usize) -> (String, Written) {
    let tokens = generator.vocabulary().encode(text).unwrap();
    let (avoids_repeats, grammar) = (grammar.is_none(), grammar.map(str::to_owned));
    let prompt = Prompt { tokens, grammar, max_output: 40, avoids_repeats, context };
    let mut text = String::new();
    let written = generator.write(&prompt, &mut |event| {
        if let Event::Text(piece) = event {
            text += &piece;
        }
        ControlFlow::Continue(())
    });
    (text, written.unwrap())
}

#[test]
fn even_random_weights_keep_to_a_grammar() {
    let mut generator = Gguf::of("qwen3").load().unwrap();
    let grammar = r#"start: "語 " %json {"type": "object", "properties": {"n": {"enum": [1, 22]}}, "required": ["n"],
        "additionalProperties": false, "x-guidance": {"whitespace_flexible": false}}"#;
    for prompt in ["a", "b", "something else"] {
        let (text, written) = write(&mut generator, prompt, Some(grammar), 2048);
        assert!(
            [r#"語 {"n":1}"#, r#"語 {"n":22}"#].contains(&text.as_str()) && written.is_finished,
            "{text}"
        );
    }
    let (text, written) = write(
        &mut generator,
        "a",
        Some(&format!("start: \"{}\"", "abcdefghijklmnopqrstuvwxyz".repeat(2))),
        2048,
    );
    assert_eq!((text.len(), written.is_finished), (40, false));
}

#[test]
fn prompts_that_take_turns_are_each_remembered_within_the_context() {
    let prompt = |letter: &str, end: &str| format!("{}{end}", letter.repeat(220));
    for (context, remembered) in [(2048, 220), (512, 0)] {
        let mut generator = Gguf::of("llama").load().unwrap();
        for letter in ["a", "b", "c"] {
            write(&mut generator, &prompt(letter, &"x".repeat(60)), None, context);
        }
        let (warm, written) = write(&mut generator, &prompt("a", "yy"), None, context);
        assert_eq!(written.cached, remembered);
        assert_eq!(warm, write(&mut Gguf::of("llama").load().unwrap(), &prompt("a", "yy"), None, context).0);

        // The first prompt's own end was worth keeping too.
        let again = write(&mut generator, &prompt("a", &"x".repeat(60)), None, context).1;
        assert_eq!(again.cached, if remembered > 0 { 279 } else { 220 });
    }
}

#[test]
fn a_ggufs_markers_are_spelt_out_and_its_tags_are_tokens() {
    let generator = Gguf::of("llama").load().unwrap();
    let encode = |text| generator.vocabulary().encode(text).unwrap();
    assert_eq!((encode("<|im_end|>").len(), encode("<think>"), encode("a").len()), (10, vec![258], 1));
}
