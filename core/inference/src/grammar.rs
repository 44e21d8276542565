//! Holds what the model writes to a grammar, with llguidance.

use std::sync::Arc;

use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{TokEnv, TokRxInfo, TokTrie, TokenizerEnv};
use llguidance::{Matcher, ParserFactory};

use crate::{Error, Vocabulary};

pub struct Grammars(ParserFactory);

impl Grammars {
    /// `size` is how many tokens the network scores, which may be more than the vocabulary has.
    pub fn new(vocabulary: Arc<Vocabulary>, size: usize) -> Result<Self, Error> {
        let mut bytes = vocabulary.bytes()?;
        if bytes.len() > size {
            return Err(Error::unusable("its tokenizer has more tokens than its network"));
        }
        bytes.resize(size, Vec::new());
        let trie = TokTrie::from(&TokRxInfo::new(size as u32, vocabulary.end_of_turn), &bytes);
        let tokens: TokEnv = Arc::new(Tokens { vocabulary, trie });
        let mut factory = ParserFactory::new_simple(&tokens).map_err(Error::unusable)?;
        factory.quiet();
        Ok(Self(factory))
    }

    /// `lark` is in llguidance's dialect of Lark.
    pub fn start(&self, lark: &str) -> Result<Constraint, Error> {
        let parser = self.0.create_parser(TopLevelGrammar::from_lark(lark.to_owned()));
        Ok(Constraint(Matcher::new(Ok(parser.map_err(Error::unusable)?))))
    }
}

/// How far one answer has come through its grammar.
pub struct Constraint(Matcher);

impl Constraint {
    /// Takes the tokens that must come next. The model need not be asked for those.
    pub fn take_forced(&mut self) -> Vec<u32> {
        self.0.consume_ff_tokens()
    }

    /// Whether nothing more may be written.
    pub fn is_complete(&self) -> bool {
        self.0.is_stopped() && !self.0.is_error()
    }

    /// Leaves only the tokens that may come next with a chance.
    pub fn mask(&mut self, scores: &mut [f32]) -> Result<(), Error> {
        let allowed = self.0.compute_mask_or_eos().map_err(Error::unusable)?;
        for (token, score) in (0..).zip(scores) {
            if !allowed.is_allowed(token) {
                *score = f32::NEG_INFINITY;
            }
        }
        Ok(())
    }

    pub fn take(&mut self, token: u32) -> Result<(), Error> {
        self.0.consume_token(token).map_err(Error::unusable)
    }
}

struct Tokens {
    vocabulary: Arc<Vocabulary>,
    trie: TokTrie,
}

impl TokenizerEnv for Tokens {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<u32> {
        self.trie.tokenize_with_greedy_fallback(bytes, |text| {
            // Some tokenizers put a space in front, which the grammar would refuse.
            let usual = self.vocabulary.encode(text).ok();
            let exact = usual.filter(|tokens| self.trie.decode(tokens) == text.as_bytes());
            exact.unwrap_or_else(|| self.trie.greedy_tokenize(text.as_bytes()))
        })
    }
}
