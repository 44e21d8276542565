//! Continues one prompt.

use std::io::{Read, Seek};
use std::ops::ControlFlow;
use std::sync::Arc;

use candle_core::Tensor;

use crate::grammar::{Constraint, Grammars};
use crate::recent::Recent;
use crate::{Error, Network, Sequence, Vocabulary, file, sample};

/// Prompt tokens read at once. Each batch fetches every weight from memory, and cannot be stopped.
const BATCH: usize = 64;

pub struct Generator {
    network: Network,
    vocabulary: Arc<Vocabulary>,
    /// Made when a prompt first has a grammar.
    grammars: Option<Grammars>,
    recent: Recent,
}

pub struct Prompt {
    pub tokens: Vec<u32>,
    /// What may be written, in llguidance's dialect of Lark.
    pub grammar: Option<String>,
    pub max_output: usize,
    /// Nudges it away from the tokens that it has just written.
    pub avoids_repeats: bool,
    /// The most tokens to keep in memory, of this prompt and earlier ones together.
    pub context: usize,
}

pub enum Event {
    /// This many of the tokens that must be read have been.
    Reading { done: usize, total: usize },
    /// One more step of writing. It is empty in the middle of a character.
    Text(String),
}

pub struct Written {
    /// False if it reached `max_output`, or fell into a loop.
    pub is_finished: bool,
    /// How many of the prompt's tokens did not have to be read again.
    pub cached: usize,
    pub tokens: usize,
}

/// Hears of each step, and breaks once the answer is no longer wanted.
type Listener<'a> = dyn FnMut(Event) -> ControlFlow<()> + 'a;

impl Generator {
    pub fn load(file: &mut (impl Read + Seek)) -> Result<Self, Error> {
        let (network, vocabulary) = file::load(file)?;
        Ok(Self { network, vocabulary: vocabulary.into(), grammars: None, recent: Recent::default() })
    }

    pub fn network(&self) -> &Network {
        &self.network
    }

    pub fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    pub fn write(&mut self, prompt: &Prompt, listener: &mut Listener<'_>) -> Result<Written, Error> {
        let constraint = prompt.grammar.as_deref().map(|lark| self.constraint(lark)).transpose()?;
        // The last token is always read again, as the state that followed it was not kept.
        let reusable = prompt.tokens.split_last().map_or(&[][..], |(_, before)| before);
        let mut sequence =
            self.recent.take(reusable, prompt.tokens.len() + prompt.max_output, prompt.context)?;
        let written = self.continue_on(&mut sequence, prompt, constraint, listener);
        self.recent.keep(sequence);
        written
    }

    fn constraint(&mut self, lark: &str) -> Result<Constraint, Error> {
        let size = self.network.architecture().vocab_size;
        match &mut self.grammars {
            Some(grammars) => grammars.start(lark),
            empty => empty.insert(Grammars::new(self.vocabulary.clone(), size)?).start(lark),
        }
    }

    fn continue_on(
        &self,
        sequence: &mut Sequence,
        prompt: &Prompt,
        mut constraint: Option<Constraint>,
        listener: &mut Listener<'_>,
    ) -> Result<Written, Error> {
        let cached = sequence.tokens().len();
        let mut state = self.read(sequence, prompt.tokens.get(cached..).unwrap_or_default(), listener)?;
        let (mut written, mut decode) = (Vec::new(), self.vocabulary.decoder());
        let is_finished = loop {
            if written.len() >= prompt.max_output || sample::is_looping(&written) {
                break false;
            }
            let mut scores = self.network.scores(&state)?;
            if let Some(constraint) = &mut constraint {
                constraint.mask(&mut scores)?;
            }
            if prompt.avoids_repeats {
                sample::discourage_repeats(&mut scores, &written);
            }
            let token = sample::likeliest(&scores).ok_or(Error::unusable("its scores are not numbers"))?;
            if self.vocabulary.ends_answer(token) {
                break true;
            }
            let mut next = vec![token];
            if let Some(constraint) = &mut constraint {
                constraint.take(token)?;
                next.extend(constraint.take_forced());
            }
            let is_cut = next.len() > prompt.max_output - written.len();
            next.truncate(prompt.max_output - written.len());
            written.extend(&next);

            let pieces = next.iter().filter_map(|&token| decode(token).transpose());
            report(listener, Event::Text(pieces.collect::<Result<_, _>>()?))?;
            if constraint.as_ref().is_some_and(Constraint::is_complete) {
                break !is_cut;
            }
            state = self.network.read(sequence, &next)?;
        };
        Ok(Written { is_finished, cached, tokens: written.len() })
    }

    fn read(
        &self,
        sequence: &mut Sequence,
        tokens: &[u32],
        listener: &mut Listener<'_>,
    ) -> Result<Tensor, Error> {
        let mut state = Err(Error::unusable("the prompt is empty"));
        for (at, batch) in tokens.chunks(BATCH).enumerate() {
            report(listener, Event::Reading { done: at * BATCH, total: tokens.len() })?;
            state = Ok(self.network.read(sequence, batch)?);
        }
        state
    }
}

fn report(listener: &mut Listener<'_>, event: Event) -> Result<(), Error> {
    listener(event).continue_value().ok_or(Error::Stopped)
}
