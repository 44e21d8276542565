//! Whoever may edit a bot may not thereby read the server's environment or files.
//!
//! A definition keeps the references that it had. A new one must be a whole credential, which is
//! never shown, and is a [`Disclosure`] for an admin to allow.

use super::credentials::{MASK, child, text_of};
use super::{Definition, Recipe};
use crate::problem::{Place, Problem, Sighting, excerpt};
use crate::sections::BotFile;
use crate::yaml::{Node, Value};

/// Baton's own variables hold the admin's token, the database's address and the secret key.
const OWN_VARIABLES: &str = "BATON_";

/// A credential that a definition would send somewhere new.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disclosure {
    /// The variable's name, or the key of a masked credential.
    pub name: String,
    pub to: String,
}

/// A sighting, in terms that survive the reordering of lists.
#[derive(PartialEq)]
struct Use {
    key: String,
    written: String,
    to: Option<String>,
}

impl Recipe {
    /// What `new` discloses that none of the `approved` definitions does.
    pub fn vet(&self, new: &Definition, approved: &[&Definition]) -> Result<Vec<Disclosure>, Problem> {
        let known: Vec<Use> = approved.iter().flat_map(|known| self.uses(known)).map(|(it, _)| it).collect();
        let fresh = self.uses(new).into_iter().filter(|(it, _)| !known.contains(it));
        fresh.map(|(it, sighting)| disclosure(it, &sighting)).collect()
    }

    fn uses(&self, definition: &Definition) -> Vec<(Use, Sighting)> {
        let (_, sightings) = self.survey::<BotFile>(&definition.root);
        let described = sightings.into_iter().map(|sighting| {
            let key = sighting.place.key.replace(|c: char| c.is_ascii_digit(), "");
            let to = sighting.is_credential.then(|| destination(&definition.root, &sighting.place));
            (Use { key, written: sighting.written.clone(), to }, sighting)
        });
        described.collect()
    }
}

fn disclosure(it: Use, sighting: &Sighting) -> Result<Disclosure, Problem> {
    let place = Place { file: "the definition".to_owned(), ..sighting.place.clone() };
    let Some(to) = it.to else {
        let hint = "write the value itself; only a credential may be a new variable";
        return Err(place.problem("would read the server's environment or files", hint));
    };
    if it.written == MASK {
        return Ok(Disclosure { name: it.key.rsplit('.').next().unwrap_or_default().to_owned(), to });
    }
    let hint = "set a variable where the fleet runs, and name it like \"${SCOUT_TOKEN}\"";
    match sighting.references().next() {
        None => Err(place.problem("spells out a credential, which the store must not hold", hint)),
        Some(name) if name.starts_with("file:") => {
            Err(place.problem("would read a file on the server", hint))
        }
        Some(name) if name.to_uppercase().starts_with(OWN_VARIABLES) => {
            Err(place.problem("would read one of Baton's own variables", hint))
        }
        Some(name) if it.written.trim() == format!("${{{name}}}") => {
            Ok(Disclosure { name: name.to_owned(), to })
        }
        Some(_) => Err(place.problem("must be one variable and nothing else", hint)),
    }
}

/// Who is given the credential at `place`: all of its connection that decides the address.
fn destination(root: &Node, place: &Place) -> String {
    let index = place.key.strip_prefix("connections[").and_then(|rest| rest.split_once(']')?.0.parse().ok());
    let connection = index.zip(child(root, "connections")).and_then(|(index, list): (usize, _)| {
        if let Value::List(items) = &list.value { items.get(index) } else { Some(list) }
    });
    let Some(connection) = connection else { return excerpt(&place.key) };
    let parts = [("", "platform"), (" as ", "user"), (" at ", "url"), (" at ", "imap"), (" and ", "smtp")];
    parts.iter().filter_map(|(word, key)| Some(format!("{word}{}", text_of(connection, key)?))).collect()
}
