//! Writes one answer. Everything here blocks.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use baton_engine::model::{Reply, Request, Stop, Turn, Usage};
use candle_core::Device;
use candle_core::quantized::gguf_file::Content;
use tokio::sync::mpsc::UnboundedSender;

use crate::llama::{self, Llama};
use crate::prompt::Vocabulary;
use crate::source::{CONFIG, TOKENIZER};
use crate::{Error, sample};

/// Prompt tokens read between two looks at whether the answer is still wanted.
const BATCH: usize = 32;
/// A prompt must leave room for an answer of this many tokens.
const MIN_ANSWER: usize = 64;
/// Code says this, because a small model would sooner invent what an image shows.
pub const NO_IMAGES: &str = "(I cannot see images, so this answers the text alone.)\n\n";

pub struct Generator {
    pub llama: Llama,
    vocabulary: Vocabulary,
}

impl Generator {
    pub fn load(path: &Path) -> Result<Self, Error> {
        let mut file = BufReader::new(File::open(path).map_err(Error::disk("read", path))?);
        let content = Content::read(&mut file)?;
        let text = |name| match content.metadata.get(name) {
            Some(value) => Ok(value.to_string()?),
            None => Err(Error::Unusable(format!("{} lacks {name}", path.display()))),
        };
        let config = llama::Config::parse(text(CONFIG)?)?;
        let vocabulary = Vocabulary::parse(text(TOKENIZER)?)?;
        let llama = Llama::load(config, &mut |name| content.tensor(&mut file, name, &Device::Cpu))?;
        Ok(Self { llama, vocabulary })
    }

    /// Sends the text to `pieces` as it comes, and stops once nobody is receiving.
    pub fn answer(
        &mut self,
        request: &Request,
        context: usize,
        pieces: &UnboundedSender<String>,
    ) -> Result<Reply, Error> {
        let Self { llama, vocabulary } = self;
        let context = context.min(llama.context());
        let max_output = request.max_output as usize;
        let room = context.saturating_sub(max_output.min(MIN_ANSWER));
        let prompt = vocabulary.prompt(request, room)?.ok_or(Error::Overflow(context))?;
        let max_output = max_output.min(context - prompt.len());

        // The last token is always read again, as the scores that followed it were not kept.
        let cached = llama.rewind(prompt.split_last().map_or(&[], |(_, before)| before));
        let mut read =
            |tokens: &[u32]| if pieces.is_closed() { Err(Error::Stopped) } else { Ok(llama.read(tokens)?) };
        let mut scores = Vec::new();
        for batch in prompt.get(cached..).unwrap_or_default().chunks(BATCH) {
            scores = read(batch)?;
        }

        let mut text = String::new();
        let mut emit = |piece: String| {
            text.push_str(&piece);
            pieces.send(piece).map_err(|_| Error::Stopped)
        };
        if asks_about_images(request) {
            emit(NO_IMAGES.to_owned())?;
        }
        let mut decode = vocabulary.decoder();
        let mut written = Vec::new();
        let stop = loop {
            if written.len() == max_output || sample::is_looping(&written) {
                break Stop::Length;
            }
            let token =
                sample::choose(scores, &written).ok_or(Error::unusable("its scores are not numbers"))?;
            if vocabulary.ends_answer(token) {
                break Stop::Finished;
            }
            written.push(token);
            decode(token)?.map(&mut emit).transpose()?;
            scores = read(&[token])?;
        };

        let usage = Usage {
            input: (prompt.len() - cached) as u64,
            cached: cached as u64,
            output: written.len() as u64,
            ..Usage::default()
        };
        Ok(Reply { text, stop, usage: Some(usage), ..Reply::default() })
    }
}

fn asks_about_images(request: &Request) -> bool {
    let mut unanswered =
        request.turns.iter().rev().take_while(|turn| !matches!(turn, Turn::Assistant { .. }));
    unanswered.any(|turn| matches!(turn, Turn::User { images, .. } if !images.is_empty()))
}
