//! Saves round trips to PostgreSQL. A write whose answer nobody needs waits for the next trip, and reads that
//! are expected go along with it, so that their answers are at hand when they are asked for.

use super::{Cell, Link, Row};
use crate::Result;

/// More unsent writes than this get a trip of their own.
const MOST_WRITES: usize = 1024;
const MOST_BYTES: usize = 1 << 20;

#[derive(PartialEq)]
pub(crate) struct Query {
    pub sql: &'static str,
    pub args: Vec<Cell>,
}

impl Query {
    pub fn new(sql: &'static str, args: Vec<Cell>) -> Self {
        Self { sql, args }
    }

    /// What it does and to which table, unless it only reads.
    pub fn write(&self) -> Option<(&'static str, &'static str)> {
        let mut words = self.sql.split_whitespace();
        match words.next()? {
            verb @ "UPDATE" => Some((verb, words.next()?)),
            verb @ ("INSERT" | "DELETE") => Some((verb, words.nth(1)?)),
            _ => None,
        }
    }

    fn may_depend_on(&self, other: &Self) -> bool {
        other.write().is_some_and(|(_, table)| self.sql.contains(table))
    }

    fn bytes(&self) -> usize {
        let bytes = |cell: &Cell| match cell {
            Cell::Text(Some(text)) => text.len(),
            Cell::Bytes(Some(bytes)) => bytes.len(),
            _ => 0,
        };
        self.args.iter().map(bytes).sum()
    }
}

#[derive(Default)]
pub(crate) struct Batch {
    unsent: Vec<Query>,
    unsent_bytes: usize,
    /// Writes to rows that many transactions want, which are then locked only while this one commits.
    last: Vec<Query>,
    expected: Vec<Expected>,
}

struct Expected {
    query: Query,
    /// `None` until the next trip.
    rows: Option<Vec<Row>>,
    was_asked: bool,
}

impl Batch {
    pub fn expect(&mut self, query: Query) {
        self.make_way_for(&query);
        if self.expected.iter().all(|known| known.query != query) {
            self.expected.push(Expected { query, rows: None, was_asked: false });
        }
    }

    pub fn add(&mut self, query: Query) {
        self.make_way_for(&query);
        self.push(query);
    }

    pub fn add_last(&mut self, query: Query) {
        self.expected.retain(|known| !known.query.may_depend_on(&query));
        self.last.push(query);
    }

    /// Nothing more will be read.
    pub fn end(&mut self) {
        self.expected.clear();
        self.unsent.append(&mut self.last);
    }

    pub fn is_full(&self) -> bool {
        self.unsent.len() > MOST_WRITES || self.unsent_bytes > MOST_BYTES
    }

    /// Its rows, after a trip unless they are at hand.
    pub async fn ask(&mut self, link: &mut Link, query: Query) -> Result<Vec<Row>> {
        let Some(at) = self.expected.iter().position(|known| known.query == query) else {
            self.add(query);
            return Ok(self.send(link).await?.pop().unwrap_or_default());
        };
        if self.expected.get(at).is_some_and(|known| known.rows.is_none()) {
            self.send(link).await?;
        }
        let known = self.expected.get_mut(at).and_then(|known| {
            known.was_asked = true;
            known.rows.clone()
        });
        Ok(known.unwrap_or_default())
    }

    /// Makes a trip if anything waits for one, and gives the answers to all that was added.
    pub async fn send(&mut self, link: &mut Link) -> Result<Vec<Vec<Row>>> {
        let unsent = std::mem::take(&mut self.unsent);
        self.unsent_bytes = 0;
        let mut wanted: Vec<&mut Expected> =
            self.expected.iter_mut().filter(|it| it.rows.is_none()).collect();
        let queries: Vec<&Query> = unsent.iter().chain(wanted.iter().map(|it| &it.query)).collect();
        let mut answers = if queries.is_empty() { Vec::new() } else { link.run(&queries).await? };
        for (expected, rows) in wanted.iter_mut().zip(answers.split_off(unsent.len())) {
            expected.rows = Some(rows);
        }
        Ok(answers)
    }

    fn push(&mut self, query: Query) {
        self.outdate(&query);
        self.unsent_bytes += query.bytes();
        self.unsent.push(query);
    }

    /// A write cannot wait for the commit once its table is wanted.
    fn make_way_for(&mut self, query: &Query) {
        for write in Vec::from_iter(self.last.extract_if(.., |write| query.may_depend_on(write))) {
            self.push(write);
        }
    }

    /// An answer that `write` may change is fetched again, if it is still to be asked for.
    fn outdate(&mut self, write: &Query) {
        self.expected.retain(|known| !(known.was_asked && known.query.may_depend_on(write)));
        for known in self.expected.iter_mut().filter(|known| known.query.may_depend_on(write)) {
            known.rows = None;
        }
    }
}
