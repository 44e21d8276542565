//! What a call would send out of the fleet, and the limits that the gate sets on it.

use serde::{Deserialize, Serialize};
use url::Url;

use crate::label::Audience;

/// Stands for a site where a machine cannot keep a command to any limit.
pub const ANY_SITE: &str = "*";
const MAX_NAMED_SITES: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Outflow {
    /// Nothing leaves, or the call has a caution that says what does.
    #[default]
    None,
    /// Its arguments go to the engines that the operator chose, and their links may be opened.
    Search,
    /// It asks for these addresses, and sends nothing else.
    Addresses(Vec<String>),
    /// It sends this site what the model has written.
    Site(String),
    /// It is a command that has the network, and names these sites. [`Limits`] keep it from others.
    Command(Vec<String>),
    /// It acts on the page that is open, of which the tool gives a [`Preview`].
    Page,
}

/// What an action on a page would touch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preview {
    /// Of the frame that gets the action.
    pub site: String,
    /// Its title and address.
    pub page: String,
    /// Its role and name.
    pub element: Option<String>,
    /// The site has left a cookie or other data in the browser.
    pub is_signed_in: bool,
    /// The action enters what the model has written.
    pub types: bool,
}

/// What the gate holds one cleared call to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    /// The only hosts that a command may reach, each as in `web.trusted`. `None`: every public one.
    pub sites: Option<Vec<String>>,
    /// The paths in the workspace that it must neither read nor change.
    pub hidden: Vec<String>,
    /// The jobs whose files it must not see, by key, each with how many of them `hidden` accounts for.
    pub private_jobs: Vec<(String, usize)>,
    /// All that it writes becomes private to these, and so must be reported.
    pub writes_for: Option<Audience>,
    /// Whose private files it may see, of those that `hidden` cannot know of yet.
    pub readable: Vec<Audience>,
    /// The computer notes those writes under this key, in case the call is cut off.
    pub writes_key: Option<String>,
    /// The keys of calls that were cut off, and whose files it must not see.
    pub cut_off: Vec<String>,
    /// A machine that cannot enforce these limits may run it all the same.
    pub may_go_unconfined: bool,
    /// Those of its addresses that the model made up. They may not redirect to another site.
    pub made_up: Vec<String>,
    /// The site that it was cleared to act on.
    pub page_site: Option<String>,
    /// Without one, a command cannot go on as a job.
    pub job: Option<crate::job::Slot>,
    /// Who may read what it shows and writes, if not all the members.
    pub private_to: Option<String>,
}

/// An address's host, with its port unless that is the usual one.
pub fn site(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

/// Reads an address as people and models write one: perhaps in angle brackets, or without its scheme.
pub fn web_address(written: &str) -> Result<Url, url::ParseError> {
    let address = written.trim().trim_start_matches('<').trim_end_matches('>');
    match Url::parse(address) {
        Err(url::ParseError::RelativeUrlWithoutBase)
            if address.contains('.') && !address.starts_with('/') =>
        {
            Url::parse(&format!("https://{address}"))
        }
        parsed => parsed,
    }
}

/// So that a person can be asked before the command runs. It is the gateway that keeps it from other sites.
pub fn named_sites(command: &str) -> Vec<String> {
    let origins = command.match_indices("://").filter_map(|(at, _)| {
        let (before, after) = command.split_at(at);
        let scheme = ["https", "http"].into_iter().find(|scheme| before.ends_with(scheme))?;
        let authority =
            after.get("://".len()..)?.split(|c: char| c.is_whitespace() || "/?#'\"`$;|&()<>\\".contains(c));
        Url::parse(&format!("{scheme}://{}", { authority }.next()?)).ok()
    });
    origins.map(|origin| site(&origin)).take(MAX_NAMED_SITES).collect()
}
