//! The stored values that this process scrubs, kept in step with the store.

mod spellings;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use baton_protocol::Secret;
use baton_store::{Result, Store, Tx};

use self::spellings::Finder;

pub const MASK: &str = "********";
/// Values that were replaced or deleted stay masked, as calls under way may still return them.
const MAX_RETIRED: usize = 100;
/// Masking a shorter value would garble ordinary text.
pub const MIN_SECRET_BYTES: usize = 6;

#[derive(Default)]
pub struct Masks {
    known: RwLock<Arc<MaskedValues>>,
    /// How often the store's values have been said to change.
    changes: AtomicU64,
    /// One more than `changes` was when they were last read.
    read_at: AtomicU64,
}

#[derive(Default)]
struct MaskedValues {
    /// The current ones first, and then the retired, newest first.
    values: Vec<Secret>,
    finder: Finder,
}

impl Masks {
    pub fn scrub(&self, text: &str) -> String {
        let (mut scrubbed, mut done) = (String::with_capacity(text.len()), 0);
        for found in self.known().finder.find(text) {
            scrubbed.extend([text.get(done..found.start).unwrap_or_default(), MASK]);
            done = found.end;
        }
        scrubbed + text.get(done..).unwrap_or_default()
    }

    /// Has the next transaction read the values again.
    pub fn outdate(&self) {
        self.changes.fetch_add(1, Ordering::SeqCst);
    }

    /// Called as each transaction begins, so that none writes with masks that it knows to be old.
    pub async fn refresh(&self, store: &Store, tx: &mut Tx) -> Result<()> {
        let version = self.changes.load(Ordering::SeqCst) + 1;
        if self.read_at.load(Ordering::SeqCst) == version {
            return Ok(());
        }
        let now = tx.now();
        let mut values: Vec<Result<Secret>> = tx.secrets().await?.iter().map(|it| store.reveal(it)).collect();
        values.extend(tx.open_secret_asks(now).await?.iter().map(|ask| store.reveal_link(ask)));
        for login in tx.mcp_logins().await? {
            match store.reveal_login(&login) {
                Ok(login) => values.extend(login.tokens.into_iter().map(|token| Ok(Secret::new(token)))),
                Err(error) => values.push(Err(error)),
            }
        }
        // What cannot be opened cannot be used either, and the rest of the fleet works on.
        if let Some(error) = values.iter().find_map(|value| value.as_ref().err()) {
            tracing::error!(%error, "some stored secrets cannot be read");
        }
        self.put_first(values.into_iter().flatten().collect(), MAX_RETIRED);
        self.read_at.store(version, Ordering::SeqCst);
        Ok(())
    }

    /// Masks `value` from now on. Call it within a transaction of the whole store, since those take turns.
    pub fn include(&self, value: &Secret) {
        if !self.known().values.contains(value) {
            self.put_first(vec![value.clone()], usize::MAX);
        }
    }

    fn put_first(&self, mut values: Vec<Secret>, keep: usize) {
        let known = self.known();
        let others: Vec<_> =
            known.values.iter().filter(|old| !values.contains(old)).take(keep).cloned().collect();
        values.extend(others);
        if values != known.values {
            let known = Arc::new(MaskedValues { finder: Finder::new(&values), values });
            *self.known.write().unwrap_or_else(PoisonError::into_inner) = known;
        }
    }

    fn known(&self) -> Arc<MaskedValues> {
        self.known.read().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

#[cfg(test)]
mod tests {
    use base64::Engine as _;
    use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn masking(values: &[&str]) -> Masks {
        let masks = Masks::default();
        values.iter().for_each(|value| masks.include(&Secret::from(*value)));
        masks
    }

    #[test]
    fn a_value_is_masked_however_an_encoder_spells_it() {
        let masks = masking(&["p@ss w/\"é<🙂%41"]);
        for spelling in [
            "p@ss w/\"é<🙂%41",
            "p%40ss%20w%2F%22%C3%A9%3C%F0%9F%99%82%2541",
            "p%40ss+w/%22%c3%a9%3c%f0%9f%99%82%2541",
            r#"p@ss w/\"é<🙂%41"#,
            r#"p@ss w\/\"\u00e9\u003c\ud83d\ude42%41"#,
            r#"p@ss w/\\\"\\u00e9<🙂%41"#,
            "p@ss w&#x2F;&quot;&#233;&lt;🙂%41",
        ] {
            assert_eq!(masks.scrub(&format!("語 %20\\n {spelling}; 100%")), "語 %20\\n ********; 100%");
        }
    }

    #[test]
    fn values_that_overlap_leave_nothing_of_either() {
        assert_eq!(masking(&["abcdef", "defghi"]).scrub("<abcdefghi>"), "<********>");
    }

    #[test]
    fn a_key_file_is_masked_line_by_line_and_in_wrapped_base64() {
        let key = "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\nBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n";
        let masks = masking(&[key]);
        assert_eq!(masks.scrub("2: MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"), "2: ********");

        let mut wrapped = BASE64_STANDARD.encode(key);
        wrapped.insert(76, '\n');
        assert_eq!(masks.scrub(&wrapped), MASK);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::with_cases(64) })]

        #[test]
        fn base64_hides_no_value_wherever_it_falls(before in "[a-z:]{0,9}", value in "\\PC{8,30}", after in "[a-z]{0,4}") {
            let whole = format!("{before}{value}{after}");
            for encoded in [BASE64_STANDARD.encode(&whole), BASE64_URL_SAFE_NO_PAD.encode(&whole)] {
                let left = masking(&[&value]).scrub(&encoded).replace(MASK, "");
                prop_assert!(left.len() <= (before.len() + after.len()) * 4 / 3 + 6, "{left}");
            }
        }

        #[test]
        fn a_value_is_masked_whichever_of_its_characters_are_escaped(
            value in "[a-z]{3}[a-z語🙂/<' ]{3,12}",
            noise in prop::collection::vec(r#"([%\\&#;xu\n"0-9語]|%2|&lt;|\\ud83d){0,12}"#, 2),
            (encoding, escaped) in (0..4, any::<u16>()),
        ) {
            let escape = |c: char| match encoding {
                0 => c.to_string().bytes().map(|byte| format!("%{byte:02x}")).collect(),
                1 => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04X}")).collect(),
                2 => format!("&#{};", u32::from(c)),
                _ => format!("\n{c}"),
            };
            let spell = |(at, c): (usize, char)| if at > 0 && escaped >> at & 1 == 1 { escape(c) } else { c.into() };
            let spelling: String = value.chars().enumerate().map(spell).collect();
            let around = |middle: &str| format!("{} |{middle}| {}", noise[0], noise[1]);
            prop_assert_eq!(masking(&[&value]).scrub(&around(&spelling)), around(MASK));
        }

        #[test]
        fn other_text_stays_as_it_is(text in r#"([%\\&#;xu\n"0-9a-fA-F語]|&lt;|\\ud83d){0,60}"#) {
            prop_assert_eq!(masking(&["something else"]).scrub(&text), text);
        }
    }
}
