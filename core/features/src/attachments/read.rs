//! Has files read, and keeps what came of it.

use std::sync::Arc;

use async_trait::async_trait;
use baton_kernel::runtime::{Call, CallContext, Callable, Outcome, Permit, Runtime, Step, StepExit};
use baton_ports::files::{FileReader, Reading};
use baton_store::{FileInfo, NewReading};

use super::voice::{OFF, Recording};

/// In one call, since their texts are all in memory until it is recorded.
const AT_A_TIME: usize = 6;

struct Unread(Option<Arc<dyn FileReader>>, Vec<FileInfo>);

/// A file that the store failed to give is left out, and so is tried again.
struct Read(Vec<(FileInfo, Result<Reading, String>)>);

pub(super) fn plan(step: &Step<'_>, files: &[FileInfo]) -> Option<Call> {
    let unread = files.iter().filter(|file| !file.is_read && file.problem.is_none());
    let unread: Vec<FileInfo> = unread.take(AT_A_TIME).cloned().collect();
    (!unread.is_empty()).then(|| Box::new(Unread(step.snapshot.reader.clone(), unread)) as Call)
}

#[async_trait]
impl Callable for Unread {
    async fn make(self: Box<Self>, runtime: &Arc<Runtime>, _: &CallContext) -> Box<dyn Outcome> {
        let (Self(reader, files), mut read) = (*self, Vec::new());
        for info in files {
            let _turn = runtime.whole_files.acquire().await;
            let Ok(Some(file)) = async { runtime.store.read().await?.file(info.id).await }.await else {
                continue;
            };
            let reading = match &reader {
                Some(reader) => reader.read(&file).await,
                None => Err("this program reads no files".to_owned()),
            };
            // A step can pay for only one transcript.
            let is_sound = matches!(reading, Ok(Reading::Sound(_)));
            read.push((info, reading));
            if is_sound {
                break;
            }
        }
        Box::new(Read(read))
    }
}

#[async_trait]
impl Outcome for Read {
    async fn record(&self, step: &mut Step<'_>, _: &Permit<'_>) -> Result<(), StepExit> {
        for (file, reading) in &self.0 {
            let (text, picture, remark) = match reading {
                Ok(Reading::Text(document)) => (
                    Some(step.snapshot.scrub(&document.text)),
                    None,
                    document.cut.as_ref().map(|cut| cut.to_string()),
                ),
                Ok(Reading::Picture(image)) => (None, Some(&*image.bytes), None),
                Ok(Reading::Sound(_)) if step.snapshot.transcriber.is_none() => {
                    (None, None, Some(OFF.to_owned()))
                }
                Ok(Reading::Sound(sound)) => {
                    step.state.insert(Recording { file: file.clone(), sound: sound.clone() });
                    continue;
                }
                Err(why) => (None, None, Some(step.snapshot.scrub(why))),
            };
            let new = NewReading { text: text.as_deref(), picture, remark: remark.as_deref() };
            step.tx.add_reading(file.id, new).await?;
        }
        Ok(())
    }
}
