//! What the words around a tag or a call say about it.

use std::sync::LazyLock;

use regex::Regex;

/// Anything longer says more than that work is under way, or done.
const SHORT_BYTES: usize = 240;

type Pattern = LazyLock<Option<Regex>>;

/// How the prompt introduces a person's message.
static LABEL: Pattern = LazyLock::new(|| {
    Regex::new(r"^\s*[^\n():<>{}`]{1,64} \(\d{4}-\d\d-\d\dT[0-9:.]+(Z|[+-]\d\d:\d\d)(, [\w/+-]+){0,2}\):\s*")
        .ok()
});

static NARRATION: Pattern = LazyLock::new(|| {
    let filler =
        r"(sure|ok|okay|alright|right|certainly|of course|got it|hmm+|good question|on it|first|now|next)";
    let waiting = r"(just )?(one|a) (moment|second|sec|minute)( please)?|hold on|hang on|please wait";
    let intent = r"(let me|let's|i'll|i will|i'm going to|i am going to|i need to|i should) (\w+ ){0,2}?";
    let deed = "check|look|search|see|find|fetch|open|read|browse|run|try|use|call|verify|save|store|remember\
                |note|record|set|ask|get|do|deploy|send|start|write|update|make";
    let doing = "checking|looking|searching|fetching|opening|reading|browsing|running|trying|using|calling\
                 |verifying|saving|noting|setting|asking|deploying|sending|starting|updating";
    let object = r"( (it|that|this|the|your|a|an|for|up|into|now)\b[^,]*)?";
    let sentence = format!(r"{intent}({deed})\b.*|(i'm |i am )?({doing}){object}");
    Regex::new(&format!(r"^({filler},? ?)*({waiting}|{sentence})?$")).ok()
});

static ACKNOWLEDGEMENT: Pattern = LazyLock::new(|| {
    let done = "noted|saved|stored|remembered|recorded|done|set";
    let alone = format!("(all |duly )?({done}|ok|okay|got it|understood|will do)( (it|that|this|too))*");
    let sentence =
        format!(r"(i've|i have|i|i'll|i will|that's|it's) (also )?({done}|remember|made a note)\b.*");
    let offer = r"(let me know|anything else|is there anything else|hope (that|this) helps)\b.*";
    Regex::new(&format!(r"^(({alone}),? ?)*({sentence}|(noted|saved)\b.*|{offer})?$")).ok()
});

pub(super) fn without_label(text: &str) -> &str {
    let end = LABEL.as_ref().and_then(|label| label.find(text)).map_or(0, |label| label.end());
    text.split_at(end).1
}

/// Whether it only announces work, as "Let me check." does, or says nothing. It knows English only.
pub fn is_narration(text: &str) -> bool {
    every_sentence_is(&NARRATION, text)
}

/// Whether it only confirms work, as "Noted." does, or says nothing. It knows English only.
pub fn is_acknowledgement(text: &str) -> bool {
    every_sentence_is(&ACKNOWLEDGEMENT, text)
}

fn every_sentence_is(pattern: &Pattern, text: &str) -> bool {
    if text.len() > SHORT_BYTES {
        return false;
    }
    let text = text.to_lowercase().replace('’', "'").replace(". ", "\n").replace(": ", "\n");
    let mut sentences = text.split(['\n', '!', '?', ';', '…']);
    sentences.all(|sentence| {
        let words = sentence.trim_matches(|c: char| !c.is_alphanumeric());
        pattern.as_ref().is_some_and(|pattern| pattern.is_match(words))
    })
}

/// Whether what follows `before` is in a code block, a code span or a quotation.
pub(super) fn is_quoted(before: &str) -> bool {
    let is_fence = |line: &&str| {
        let line = line.trim_start();
        line.starts_with("~~~") || (line.starts_with("```") && !line.trim_start_matches('`').contains('`'))
    };
    let line = last_line(before);
    let spans = line.split(|c| c != '`').filter(|ticks| !ticks.is_empty()).count();
    before.lines().filter(is_fence).count() % 2 == 1
        || spans % 2 == 1
        || line.trim_start().starts_with('>')
        || line.ends_with(['"', '“', '\''])
}

/// Whether what follows `before` is in the middle of a sentence.
pub(super) fn is_mid_sentence(before: &str) -> bool {
    let line = last_line(before).trim();
    !line.is_empty() && !line.ends_with(['.', '!', '?', '…', '。', '！', '？'])
}

pub(super) fn last_line(text: &str) -> &str {
    text.rsplit('\n').next().unwrap_or_default()
}

pub(super) fn ends_line(after: &str) -> bool {
    after.lines().next().unwrap_or_default().trim().is_empty()
}
