//! The headers that a model's server wants besides the key.

use baton_protocol::Secret;

use super::ModelSection;
use crate::problem::Report;
use crate::{Environment, Header, ModelApi, secret_names};

const WORKSPACE: &str = "anthropic-workspace-id";
/// A header whose name holds one of these is a credential, even where the file spells it out.
const CREDENTIALS: [&str; 6] = ["auth", "cookie", "key", "password", "secret", "token"];
/// A request would be misread with other values for these.
const FRAMING: [&str; 3] = ["content-length", "content-type", "transfer-encoding"];

/// `is_anthropic` says whether the address is Anthropic's, which alone is told of the workspace.
pub(super) fn headers(
    section: &ModelSection,
    api: ModelApi,
    is_anthropic: bool,
    environment: &Environment,
    report: &mut Report,
) -> Vec<Header> {
    let mut headers = Vec::new();
    for (name, passed, place) in section.headers.entries() {
        let (name, value) = (name.to_lowercase(), passed.value.expose().trim());
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
            report.refuse(place, "cannot be a header's name", "use letters, digits and -");
        } else if FRAMING.contains(&name.as_str()) {
            report.refuse(place, "is a header that Baton sets itself", "leave it out");
        } else if value.contains(char::is_control) {
            report.refuse(place, "holds a line break or a control character", "write it on one line");
        } else if !secret_names(value).is_empty() {
            report.refuse(place, "names a stored secret, which a model cannot use", "write ${VARIABLE}");
        }
        let is_credential = passed.is_credential || CREDENTIALS.iter().any(|word| name.contains(word));
        headers.push(Header { name, value: Secret::new(value), is_credential });
    }
    if let Some(workspace) = environment.get("ANTHROPIC_WORKSPACE_ID")
        && api == ModelApi::Anthropic
        && is_anthropic
        && headers.iter().all(|header| header.name != WORKSPACE)
    {
        headers.push(Header {
            name: WORKSPACE.into(),
            value: Secret::new(workspace.trim()),
            is_credential: true,
        });
    }
    headers
}
