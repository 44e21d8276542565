//! Finds where a bot's reply promises to come back later, so that code can keep the promise.
//!
//! English patterns and no model call. `docs/promises.md` has the rules and how often they are wrong.

mod delay;
mod own_words;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use self::own_words::Sentence;
use baton_ports::text;

/// The most characters of a promise that are kept.
const SENTENCE_CHARS: usize = 300;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Promise {
    /// The sentence that promises, as one line of plain text.
    pub sentence: String,
    /// The wait that it names, such as "in 10 minutes". A time of day names none: it needs a zone.
    pub after: Option<Duration>,
}

/// The first promise in `reply` (Markdown) that names a wait, or else its first promise.
pub fn find(reply: &str) -> Option<Promise> {
    let sentences = own_words::sentences(reply);
    let mut promises = sentences.iter().filter(|sentence| promises(sentence)).map(|sentence| Promise {
        sentence: text::line(&sentence.text, SENTENCE_CHARS),
        after: delay::named_in(&sentence.words),
    });
    let first = promises.next()?;
    if first.after.is_some() {
        return Some(first);
    }
    promises.find(|promise| promise.after.is_some()).or(Some(first))
}

fn promises(sentence: &Sentence) -> bool {
    let words = sentence.words.as_str();
    if sentence.asks || UP_TO_THE_PERSON.is_in(words) || NOT_THIS_TIME.is_in(words) {
        return false;
    }
    // "Let me check." followed by the answer has been kept already.
    if ASKS_TO_WAIT.is_in(words) || (sentence.closes && SETS_TO_WORK.is_in(words)) {
        return true;
    }
    COMMITS.after(words).any(|deed| {
        !TAKEN_BACK.is_in(deed)
            && !IN_THIS_REPLY.is_in(deed)
            && (COMES_BACK.is_in(deed)
                || (DELIVERS.is_in(deed) && (LATER.is_in(deed) || LATER_FIRST.is_in(words)))
                || (sentence.closes && INVESTIGATES.is_in(deed)))
    })
}

/// What is promised follows one of these.
static COMMITS: Pattern = pattern!(
    r"\b(i|we)('ll| will| shall|('m|'re| am| are) (going|about) to| plan to| promise to)\b",
    r"\blet me\b",
    r"(^|[,;:] )will\b",
    r"(^[a-z]+ing|\b(i'm|i am|i've|i have|i [a-z]+ed))\b.* (and|but|so) will\b",
);

static TAKEN_BACK: Pattern =
    pattern!(r"^ (\w+ly )?(not|never|no longer|stop|need|know|admit|be unable|have no)\b");

static COMES_BACK: Pattern = pattern!(
    r"\b(get|come|report|circle|check|loop|write|post|reply|be|be right) back\b",
    r"\b(follow up|check in (with|on|again)|be in touch|touch base|reach out (to you|again|once|when))\b",
    r"\blet (you|everyone|the (team|channel|room)) know\b",
    r"\bkeep (you|everyone|the team|th(e|is) (thread|channel)) (all )?(posted|updated|informed|in the loop)\b",
    r"\b(ping|notify|alert|remind|message|dm|nudge|update) (you|everyone|th(e|is) (thread|channel))\b",
    r"\b(post|send|share|give|provide|have|drop)( you)? (an?|another|the next) (\w+ )?(update|heads up)\b",
    r"\b(and|then) (\w+ ){1,3}(what i (find|learn|hear)|(the|my) (results?|findings|outcome))\b",
    r"\bkeep (an eye on|watching|monitoring|checking)\b",
);

/// A promise only together with a later time.
static DELIVERS: Pattern = pattern!(
    r"\b(post|send|share|report|reply|respond|answer|confirm|tell|update|deliver|publish|flag|shout)\b",
    r"\b(have|get|know|finish|prepare|draft|write|summari[sz]e|open|merge|deploy|do|start|pick)\b",
    r"\b((re)?(check|try|run|visit|view|test)|look|verify|investigate|return)\b",
);

static LATER: Pattern = pattern!(
    r"\b(later|soon|shortly|tomorrow|tonight|overnight|afterwards?|asap|eod|first thing)\b",
    r"\b(this|next|in the) (morning|afternoon|evening|week)\b",
    r"\b(in|within) (\S+ ){0,4}(\d+ ?[smhd]|sec(ond)?s?|min(ute)?s?|h(ou)?rs?|days?|weeks?|bit|while|moment)\b",
    r"\b(by|before|at|on) (the )?(\d+(:\d\d| ?[ap]m)|noon|end of|(mon|tues|wednes|thurs|fri|satur|sun)day\b)",
    r"\b(once|when|after|the moment) (it|i|we|they|that|this|the|ci|there)\b",
);

static LATER_FIRST: Pattern =
    pattern!(r"^(once|when|after|as soon as|the moment|tomorrow|tonight|later|in \S+ (minutes|hours?))\b");

/// At the end of a reply, these leave the person waiting for what is found.
static INVESTIGATES: Pattern = pattern!(
    r"^ (go |just |now )?(look into|dig (in|into)|investigate|find out|check|double check|take a (\w+ )?look)\b",
);

static SETS_TO_WORK: Pattern = pattern!(
    r"(^|[,;:] )(i'm |i am )?(still )?(looking into|digging into|investigating|working on|checking( on)?) (it|this|that|now)\b",
    r"(^|[,;:] )(i'm )?on it$",
    r"(^|[,;:] )(one|just a) (moment|sec|second|minute)\b",
);

static ASKS_TO_WAIT: Pattern = pattern!(
    r"(^|[,;:] )(please |just )?give me (\S+ ){1,4}(sec(ond)?s?|min(ute)?s?|hours?|moment|bit)\b",
    r"(^|[,;:] )(please )?(stay tuned|stand by|hang tight|bear with me)($|,| while| for)",
    r"(^|[,;:] )(more|(an )?updates?|details|results) (soon|shortly|to (follow|come))\b",
    r"(^|[,;:] )((be right |be )?back (to you )?(in (a|an|\d+)|shortly|soon)\b|brb\b|next update (in|at|by)\b)",
    r"\b(expect (an update|my \w+)|you('ll| will) hear (back )?from me)\b",
);

/// Offers, and conditions that the person must meet: their next message wakes the bot anyway.
static UP_TO_THE_PERSON: Pattern = pattern!(
    r"\b(if|once|when|whenever|after|as soon as|unless|should|provided) (you|someone|anyone)\b",
    r"\bif (needed|necessary|so|asked|(that|it)('s| is| would be)? (helps|helpful|useful|ok|okay|works for))\b",
    r"\b(let me know|say the word|want me to|like me to)\b",
    r"(^|[,;:] )(just |please )?(send|share|paste|tell|ping|reply|say|upload|attach|drop|confirm|approve|ask|tag|pick)\b.* (and|then) (i|we)('ll| will)\b",
);

/// Habits, and words that are reported, not said.
static NOT_THIS_TIME: Pattern = pattern!(
    r"\b(from now on|going forward|next time|in (the )?future|(i|we)('ll| will) (always|usually|normally))\b",
    r"\b(every|each) (time|day|morning|evening|night|week|weekday|\w+day)\b",
    r"\b(said|says|wrote|writes|replied|told \w+|something like)\b.* (i|we)('ll| will)\b",
);

static IN_THIS_REPLY: Pattern = pattern!(
    r"\b(below|above|in (this|the next) (reply|message|answer|section|step)|(come|get|circle) back to (that|this|why|how))\b",
);

/// Alternatives, compiled on first use, for text in the form of [`Sentence::words`].
struct Pattern(LazyLock<Option<Regex>>);

macro_rules! pattern {
    ($first:literal $(, $rest:literal)* $(,)?) => {
        Pattern(LazyLock::new(|| Regex::new(concat!($first $(, "|", $rest)*)).ok()))
    };
}
use pattern;

impl Pattern {
    fn is_in(&self, words: &str) -> bool {
        self.0.as_ref().is_some_and(|regex| regex.is_match(words))
    }

    /// What follows each match.
    fn after<'a>(&'a self, words: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().flat_map(|regex| regex.find_iter(words)).filter_map(|found| words.get(found.end()..))
    }
}
