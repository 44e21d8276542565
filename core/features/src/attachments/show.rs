//! What a model is given of a message's files.

use baton_kernel::context;
use baton_kernel::gate::addresses;
use baton_kernel::runtime::{Permit, ShownFiles, Step};
use baton_language::evidence;
use baton_ports::content::{Content, Origin};
use baton_ports::text;
use baton_store::{FileInfo, FileKind, Message, Prefix, Readout, Result, Source, Voucher};

use super::tool::ATTACHMENT;
use crate::answers;

/// Of each file, however many there are.
const LEAST_ROOM: usize = 500;

/// A stretch of a file's text, on its way to a model.
pub(super) struct Portion<'a> {
    pub message: &'a Message,
    pub file: &'a FileInfo,
    pub text: String,
}

pub(super) async fn all(step: &mut Step<'_>, permit: &Permit<'_>, shown: &mut ShownFiles<'_>) -> Result<()> {
    let mut room = context::room_for_results(&step.snapshot, permit.bot);
    for (done, file) in shown.files.iter().enumerate() {
        let name = text::line(&file.name, 100);
        let mut said = match (&file.problem, step.tx.readout(file.id).await?) {
            (Some(problem), _) => format!("The file {name:?} could not be fetched: {problem}."),
            (_, Some(Readout { has_picture: true, .. })) => {
                shown.images.push(file.id);
                format!("Attached image: {name:?}.")
            }
            (_, Some(Readout { text: Some(whole), remark, .. })) => {
                let cut = remark.map(|cut| format!(" It was {cut}.")).unwrap_or_default();
                if file.kind == FileKind::Voice {
                    format!("That was a voice note, and its transcript may have mistakes.{cut}")
                } else {
                    let share = (room / (shown.files.len() - done)).max(LEAST_ROOM);
                    room = room.saturating_sub(whole.len().min(share));
                    start_of(step, permit, shown, file, &whole, share).await? + &cut
                }
            }
            (_, unread) => {
                let why = unread.and_then(|unread| unread.remark).unwrap_or_else(|| "it is gone".to_owned());
                // A parser's message may quote the file.
                shown
                    .content
                    .push(Content::note(format!("The file {name:?} could not be read. Say so, and why:")));
                shown.content.push(Content::data(Origin::File(name), text::line(&why, 300)));
                String::new()
            }
        };
        said += &match step.run.progress.placed.extract_if(.., |(id, _)| *id == file.id).last() {
            Some((_, Ok(path))) => format!(" It is in your workspace at {path}"),
            Some((_, Err(why))) => format!(" It was not copied to your workspace: {why}"),
            None => String::new(),
        };
        shown.content.extend(Some(said.trim()).filter(|said| !said.is_empty()).map(Content::note));
    }
    Ok(())
}

/// Shows as much as there is `room` for, and gives what is to be said of the rest.
async fn start_of(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    shown: &mut ShownFiles<'_>,
    file: &FileInfo,
    whole: &str,
    room: usize,
) -> Result<String> {
    let (may_cite, id) = (answers::may_cite_files(step, permit).await?, file.id);
    let model = step.snapshot.fleet.models.get(&permit.bot.model);
    // These will not read on by themselves, so code picks for them.
    let (text, more) = if may_cite || model.is_some_and(|model| model.small || !model.tools) {
        let picked = evidence::excerpt(whole, &step.question().await?, room);
        (
            picked,
            format!(
                "Those are passages of {} bytes. `attachment` with file {id} reads the rest.",
                whole.len()
            ),
        )
    } else {
        super::tool::page(id, whole, 0, room)
    };
    let is_cut = whole.len() > room;
    // A later turn has to cite it anew.
    if is_cut || may_cite {
        shown.prefix.added_tools.insert(ATTACHMENT.name.to_owned());
    }
    let portion = Portion { message: shown.message, file, text };
    shown.content.push(portion.into_data(step, shown.prefix, may_cite).await?);
    Ok(match whole {
        "" => "It is empty.".to_owned(),
        _ if is_cut => more,
        _ if may_cite => format!("For a later question, `attachment` with file {id} numbers it again."),
        _ => String::new(),
    })
}

impl Portion<'_> {
    pub async fn into_data(
        self,
        step: &mut Step<'_>,
        prefix: &mut Prefix,
        may_cite: bool,
    ) -> Result<Content> {
        // A secret may have been stored since the file was read.
        let (name, mut text) = (text::line(&self.file.name, 100), step.snapshot.scrub(&self.text));
        if self.message.source != Source::Bot {
            addresses::vouch_in(step.tx, step.thread.id, &text, Voucher::Linked).await?;
        }
        if self.file.kind == FileKind::Extra {
            return Ok(Content::data(Origin::Other(name), text));
        }
        // What a bot wrote is no evidence.
        if may_cite && self.message.source == Source::Person {
            text = answers::passages::number_file(step, prefix, &name, text).await?;
        }
        Ok(Content::data(Origin::File(name), text))
    }
}
