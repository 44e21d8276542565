//! Which audiences' data a read includes.

pub use baton_ports::label::Audience;
use serde::{Deserialize, Serialize};

use crate::sql::{Cell, ToCell, stored_as};

stored_as!(Audience as String, |audience| audience.clone().into(), Self::try_from);

/// Where a run's reply is read, and so what may enter its prompt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Venue {
    /// Whose the things said there are.
    pub audience: Audience,
    /// The audiences that include everyone who reads there.
    pub readable: Vec<Audience>,
}

impl Venue {
    /// Where only members read, and what they say is the whole team's.
    pub fn team() -> Self {
        Self { audience: Audience::Members, readable: vec![Audience::Anyone, Audience::Members] }
    }

    /// Where guests or strangers may read.
    pub fn open_to_guests(audience: Audience) -> Self {
        Self { audience, readable: vec![Audience::Anyone] }
    }

    pub fn shows(&self, audience: &Audience) -> bool {
        self.readable.contains(audience)
    }

    pub fn is_for_members(&self) -> bool {
        self.shows(&Audience::Members)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readable<'a> {
    Only(&'a [Audience]),
    /// For an admin's own eyes, and never for a prompt.
    Everything,
}

impl Readable<'_> {
    pub fn covers(self, audience: &Audience) -> bool {
        match self {
            Self::Only(audiences) => audiences.contains(audience),
            Self::Everything => true,
        }
    }
}

/// Empty for everything, and otherwise as [`lines`] has it.
impl ToCell for Readable<'_> {
    const NULL: Cell = String::NULL;

    fn to_cell(&self) -> Cell {
        match self {
            Self::Only(audiences) => lines(audiences.iter().cloned().map(String::from)).to_cell(),
            Self::Everything => "".to_cell(),
        }
    }
}

/// A list as one text, with each item between two line breaks. The two databases share no type for lists.
pub(super) fn lines(items: impl Iterator<Item = String>) -> String {
    items.fold("\n".to_owned(), |list, item| list + &item.replace('\n', " ") + "\n")
}

/// SQL for whether a list that [`lines`] made holds an item.
macro_rules! listed {
    ($item:literal in $list:literal) => {
        concat!("replace(", $list, ", '\n' || ", $item, " || '\n', '') <> ", $list)
    };
}

/// SQL for whether a [`Readable`] covers a column's audience.
macro_rules! readable {
    ($column:literal by $parameter:literal) => {
        concat!("(", $parameter, " = '' OR ", $crate::db::tables::audiences::listed!($column in $parameter), ")")
    };
}

pub(super) use {listed, readable};
