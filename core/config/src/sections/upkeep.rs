//! `retention` and `check_in`: what a fleet does as time passes.

use std::time::Duration;

use schemars::{Schema, json_schema};

use crate::CheckIn;
use crate::problem::{Place, Report};
use crate::yaml::{Field, Node, Reader, Setting, Value, section};

const DAY: Duration = Duration::from_secs(86_400);

pub(crate) fn retention(field: &Field<Duration>, report: &mut Report) -> Option<Duration> {
    if field.value.is_some_and(|retention| retention < DAY) {
        report.refuse(
            &field.place,
            "is shorter than a day",
            "write 1d or more, or remove it to keep everything",
        );
    }
    field.value
}

section! {
    struct CheckInSection {
        /// How long no person has been around. Default: 7d.
        after: Duration,
        /// How long to wait for an answer before pausing the routines. Default: 1d.
        wait: Duration,
    }
}

/// A section, or a switch.
#[derive(Clone)]
pub(crate) struct CheckInEntry(Option<CheckInSection>);

impl Setting for CheckInEntry {
    fn read(node: &Node, place: &Place, reader: &mut Reader<'_>) -> Option<Self> {
        Some(Self(match node.value {
            Value::Text(_) => bool::read(node, place, reader)?.then(CheckInSection::default),
            _ => Some(CheckInSection::read(node, place, reader)?),
        }))
    }

    fn schema() -> Schema {
        json_schema!({ "anyOf": [bool::schema(), CheckInSection::schema()] })
    }
}

pub(crate) fn check_in(field: &Field<CheckInEntry>) -> Option<CheckIn> {
    let section = field.or(CheckInEntry(Some(CheckInSection::default()))).0?;
    Some(CheckIn { after: section.after.or(7 * DAY), wait: section.wait.or(DAY) })
}
