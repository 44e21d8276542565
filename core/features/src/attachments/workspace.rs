//! Copies attachments to the computer of a bot that can work with files.

use std::sync::Arc;

use async_trait::async_trait;
use baton_kernel::runtime::{Call, CallContext, Callable, Outcome, Permit, Runtime, Step, StepExit};
use baton_ports::computer::{ATTACHMENTS, Computers, Touch, Trace};
use baton_ports::outflow::Limits;
use baton_store::{FileId, FileInfo, FileKind, Result};
use serde_json::json;

use crate::approvals::CallPolicy;
use crate::computers;

const TOOLS: [&str; 4] = ["files", "shell", "browser", "desktop"];
/// In characters, each of up to four bytes. File systems allow 255 bytes.
const NAME_CHARS: usize = 60;

struct Copying {
    computers: Arc<dyn Computers>,
    computer: String,
    files: Vec<(FileId, String)>,
    limits: Limits,
}

/// Each file's path, or why it has none.
struct Copied(Vec<(FileId, Result<String, String>)>);

pub(super) async fn plan(
    step: &mut Step<'_>,
    permit: &Permit<'_>,
    files: &[FileInfo],
) -> Result<Option<Call>> {
    let snapshot = step.snapshot.clone();
    let can_use = TOOLS.iter().any(|tool| permit.grant.tools.contains(*tool));
    let (Some(computers), Some(tool), true) =
        (snapshot.computers.clone(), snapshot.tools.get("files"), can_use)
    else {
        return Ok(None);
    };
    let (policy, mut allowed) = (CallPolicy::of(step).await?, Vec::new());
    for file in files.iter().filter(|file| file.kind == FileKind::File && file.problem.is_none()) {
        if step.run.progress.placed.iter().any(|(placed, _)| *placed == file.id) {
            continue;
        }
        let folder = format!("{ATTACHMENTS}/{}", file.id);
        let path = format!("{folder}/{}", safe_name(&file.name));
        // Code does it unasked, so only where the bot could have.
        match policy.objection(&tool.intent(&json!({ "action": "write", "path": path }), permit.bot)) {
            Some(objection) => step.run.progress.placed.push((file.id, Err(objection))),
            None => {
                // It is labelled before it is there.
                let trace =
                    Trace { written: vec![folder], touched: vec![Touch::file(&path)], ..Trace::default() };
                computers::note(step, &trace).await?;
                allowed.push((file.id, path));
            }
        }
    }
    if allowed.is_empty() {
        return Ok(None);
    }
    let mut limits = Limits::default();
    computers::private::hide(step, &mut limits).await?;
    Ok(Some(Box::new(Copying { computers, computer: permit.bot.computer.clone(), files: allowed, limits })))
}

/// A command can name it without quotes. The end is kept, since it says what kind of file it is.
fn safe_name(name: &str) -> String {
    let name = name.rsplit(['/', '\\']).next().unwrap_or_default();
    let letters = name.chars().map(|c| if c.is_alphanumeric() || c == '.' || c == '-' { c } else { '_' });
    let plain: String = letters.skip(name.chars().count().saturating_sub(NAME_CHARS)).collect();
    Some(plain.trim_start_matches(['.', '-'])).filter(|name| !name.is_empty()).unwrap_or("file").to_owned()
}

#[async_trait]
impl Callable for Copying {
    async fn make(self: Box<Self>, runtime: &Arc<Runtime>, _: &CallContext) -> Box<dyn Outcome> {
        let mut copied = Vec::new();
        for (id, path) in self.files {
            let _turn = runtime.whole_files.acquire().await;
            let put = match async { runtime.store.read().await?.file(id).await }.await {
                Ok(Some(file)) => self.computers.put(&self.computer, &path, &file.bytes, &self.limits).await,
                Ok(None) => Err("it has been deleted".to_owned()),
                Err(error) => Err(error.to_string()),
            };
            copied.push((id, put.map(|()| path)));
        }
        Box::new(Copied(copied))
    }
}

#[async_trait]
impl Outcome for Copied {
    async fn record(&self, step: &mut Step<'_>, _: &Permit<'_>) -> Result<(), StepExit> {
        step.run.progress.placed.extend_from_slice(&self.0);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::safe_name;

    #[test]
    fn a_name_cannot_leave_its_folder_or_mean_anything_to_a_shell() {
        for (sent, kept) in [
            ("Rechnung März 2027.pdf", "Rechnung_März_2027.pdf"),
            ("../../.ssh/authorized_keys", "authorized_keys"),
            ("$(reboot);.csv", "__reboot__.csv"),
            ("-rf", "rf"),
            ("..", "file"),
        ] {
            assert_eq!(safe_name(sent), kept);
        }
        assert!(safe_name(&format!("{}.xlsx", "表".repeat(300))).ends_with("表.xlsx"));
    }
}
