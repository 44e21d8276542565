//! How Rust values become the three kinds of column that both databases agree on.

use baton_protocol::{Account, Address, Attachment, Capabilities, Money, Name, Platform, PostId, Time};

/// A null keeps its kind, because PostgreSQL types every parameter.
#[derive(Clone, PartialEq)]
pub(crate) enum Cell {
    Int(Option<i64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

pub(crate) trait ToCell {
    const NULL: Cell;

    fn to_cell(&self) -> Cell;
}

pub(crate) trait FromCell: ToCell + Sized {
    fn from_cell(cell: Cell) -> Result<Self, String>;
}

macro_rules! args {
    ($($value:expr),* $(,)?) => { vec![$($crate::sql::ToCell::to_cell(&$value)),*] };
}

/// Stores `$type` as `$stored`, through two conversions of which the second may fail.
macro_rules! stored_as {
    ($type:ty as $stored:ty, $to:expr, $from:expr) => {
        impl $crate::sql::ToCell for $type {
            const NULL: $crate::sql::Cell = <$stored>::NULL;

            fn to_cell(&self) -> $crate::sql::Cell {
                let to: fn(&Self) -> $stored = $to;
                to(self).to_cell()
            }
        }

        impl $crate::sql::FromCell for $type {
            fn from_cell(cell: $crate::sql::Cell) -> Result<Self, String> {
                let from: fn($stored) -> Result<Self, String> = $from;
                from(<$stored>::from_cell(cell)?)
            }
        }
    };
}

macro_rules! json_column {
    ($($type:ty),+) => {$(
        $crate::sql::stored_as!(
            $type as String,
            |value| serde_json::to_string(value).unwrap_or_default(),
            |text| serde_json::from_str(&text).map_err(|error| error.to_string())
        );
    )+};
}

/// An enum without fields, stored as the word that queries and people know it by.
macro_rules! word_column {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            pub fn word(self) -> &'static str {
                match self { $(Self::$variant => $word,)+ }
            }
        }

        $crate::sql::stored_as!($name as String, |value| value.word().to_owned(), |word| match word.as_str() {
            $($word => Ok(Self::$variant),)+
            _ => Err(format!("{word:?} is not known to this version")),
        });
    };
}

macro_rules! row_id {
    ($name:ident) => {
        #[derive(
            Clone,
            Copy,
            Debug,
            Default,
            PartialEq,
            Eq,
            PartialOrd,
            Ord,
            Hash,
            serde::Serialize,
            serde::Deserialize,
            schemars::JsonSchema,
        )]
        pub struct $name(pub i64);

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }

        $crate::sql::stored_as!($name as i64, |id| id.0, |id| Ok(Self(id)));
    };
}

/// A struct that is read from the columns that its fields name.
macro_rules! record {
    ($(#[$doc:meta])* $visibility:vis $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        $visibility struct $name {
            $($(#[$field_doc])* pub $field: $type,)+
        }

        impl $crate::sql::FromRow for $name {
            fn from_row(row: &$crate::sql::Row) -> $crate::Result<Self> {
                Ok(Self { $($field: row.get(stringify!($field))?,)+ })
            }
        }
    };
}

pub(crate) use {args, json_column, record, row_id, stored_as, word_column};

macro_rules! plain_column {
    ($type:ty, $kind:ident, $to:expr) => {
        impl ToCell for $type {
            const NULL: Cell = Cell::$kind(None);

            fn to_cell(&self) -> Cell {
                let to: fn(&Self) -> Self = $to;
                Cell::$kind(Some(to(self)))
            }
        }

        impl FromCell for $type {
            fn from_cell(cell: Cell) -> Result<Self, String> {
                match cell {
                    Cell::$kind(Some(value)) => Ok(value),
                    _ => Err("it is empty".to_owned()),
                }
            }
        }
    };
}

plain_column!(i64, Int, |number| *number);
plain_column!(Vec<u8>, Bytes, Clone::clone);
plain_column!(String, Text, |text| storable(text));

/// PostgreSQL refuses a NUL in text, and a person's message must not be lost over one.
fn storable(text: &str) -> String {
    if text.contains('\0') { text.replace('\0', "\u{FFFD}") } else { text.to_owned() }
}

impl ToCell for str {
    const NULL: Cell = String::NULL;

    fn to_cell(&self) -> Cell {
        Cell::Text(Some(storable(self)))
    }
}

impl ToCell for [u8] {
    const NULL: Cell = Cell::Bytes(None);

    fn to_cell(&self) -> Cell {
        Cell::Bytes(Some(self.to_vec()))
    }
}

impl<T: ToCell + ?Sized> ToCell for &T {
    const NULL: Cell = T::NULL;

    fn to_cell(&self) -> Cell {
        T::to_cell(self)
    }
}

impl<T: ToCell> ToCell for Option<T> {
    const NULL: Cell = T::NULL;

    fn to_cell(&self) -> Cell {
        self.as_ref().map_or(T::NULL, T::to_cell)
    }
}

impl<T: FromCell> FromCell for Option<T> {
    fn from_cell(cell: Cell) -> Result<Self, String> {
        match cell {
            Cell::Int(None) | Cell::Text(None) | Cell::Bytes(None) => Ok(None),
            cell => T::from_cell(cell).map(Some),
        }
    }
}

fn counted<T: TryFrom<i64>>(number: i64) -> Result<T, String> {
    T::try_from(number).map_err(|_| format!("{number} is not a count"))
}

stored_as!(bool as i64, |flag| i64::from(*flag), |number| Ok(number != 0));
stored_as!(u32 as i64, |count| i64::from(*count), counted);
stored_as!(u64 as i64, |count| i64::try_from(*count).unwrap_or(i64::MAX), counted);
stored_as!(usize as i64, |count| i64::try_from(*count).unwrap_or(i64::MAX), counted);
stored_as!(Time as i64, |time| time.millis(), |millis| Ok(Self::from_millis(millis)));
stored_as!(Money as i64, |money| money.nanos(), |nanos| Ok(Self::from_nanos(nanos)));
stored_as!(Name as String, ToString::to_string, |text| Ok(text.into()));
stored_as!(Platform as String, ToString::to_string, |text| Ok(text.into()));
stored_as!(PostId as String, ToString::to_string, |text| Ok(text.into()));
json_column!(Account, Address, Capabilities, Vec<Attachment>, Vec<String>, serde_json::Value);
