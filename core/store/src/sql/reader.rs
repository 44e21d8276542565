//! What runs the queries, within a transaction or outside of one.

use tokio::sync::OwnedMutexGuard;

use super::batch::Batch;
use super::{Cell, FromRow, Link, Query, Row};
use crate::moves::Moves;
use crate::{Error, Result};

/// Names reads that are about to be made. [`reads!`](crate::reads) gives one.
pub type Reads<'a> = &'a (dyn Fn(&mut Reader) + Sync);

/// Calls of a [`Reader`]'s methods, as in `reads![run(id), holds()]`. They change no result: with PostgreSQL
/// they are fetched along with the next query, and with SQLite they are not looked at.
#[macro_export]
macro_rules! reads {
    ($($method:ident($($argument:expr),*)),* $(,)?) => {
        &|_reader: &mut $crate::Reader| { $($crate::Reader::rehearse(_reader.$method($($argument),*));)* }
    };
}

/// Reads the store. Hold one only briefly: there are few.
pub struct Reader {
    /// Taken out only by a transaction that is ending.
    pub(crate) link: Option<OwnedMutexGuard<Link>>,
    pub(crate) in_transaction: bool,
    /// Which writes it may make, by their verb and table, unless it may make all.
    pub(crate) may_write: Option<fn(&str, &str) -> bool>,
    pub(crate) batch: Batch,
    pub(crate) moves: Moves,
    /// Its queries are only noted, as expected.
    is_rehearsing: bool,
    /// Why the transaction cannot go on. It is also set during each trip, which may be cancelled.
    failure: Option<Error>,
}

impl Reader {
    pub(crate) fn on(link: OwnedMutexGuard<Link>) -> Self {
        let (link, batch, moves) = (Some(link), Batch::default(), Moves::default());
        Self {
            link,
            in_transaction: false,
            may_write: None,
            batch,
            moves,
            is_rehearsing: false,
            failure: None,
        }
    }

    pub fn expect(&mut self, reads: Reads<'_>) {
        if self.is_postgres() {
            let was_rehearsing = std::mem::replace(&mut self.is_rehearsing, true);
            reads(self);
            self.is_rehearsing = was_rehearsing;
        }
    }

    #[doc(hidden)]
    pub fn rehearse(read: impl Future) {
        futures::FutureExt::now_or_never(read);
    }

    pub(crate) fn link(&mut self) -> Result<&mut Link> {
        self.check()?;
        self.link.as_deref_mut().ok_or(Error::Closed)
    }

    /// Going on would run the rest of a failed transaction outside of it.
    fn check(&self) -> Result<()> {
        match (&self.failure, &self.link) {
            _ if !self.in_transaction => Ok(()),
            (None, Some(link)) if link.is_connected() => Ok(()),
            (Some(Error::NeedsWhole), _) => Err(Error::NeedsWhole),
            _ => Err(Error::Closed),
        }
    }

    /// Ends the transaction, even if its caller passes over the error.
    pub(crate) fn outgrow<T>(&mut self) -> Result<T> {
        self.failure = Some(Error::NeedsWhole);
        Err(Error::NeedsWhole)
    }

    pub(crate) fn is_postgres(&self) -> bool {
        self.link.as_ref().is_some_and(|link| link.is_postgres())
    }

    fn admit(&mut self, sql: &'static str, args: Vec<Cell>) -> Result<Query> {
        self.check()?;
        let query = Query::new(sql, args);
        match self.may_write.zip(query.write()) {
            Some((may_write, (verb, table))) if !may_write(verb, table) => self.outgrow(),
            _ => Ok(query),
        }
    }

    async fn rows(&mut self, sql: &'static str, args: Vec<Cell>) -> Result<Vec<Row>> {
        if !self.is_postgres() {
            let rows = self.link()?.on_sqlite(|sqlite| sqlite.rows(sql, &args));
            return rows.inspect_err(|_| self.failure = Some(Error::Closed));
        }
        let query = self.admit(sql, args)?;
        if self.is_rehearsing {
            self.batch.expect(query);
            return Ok(Vec::new());
        }
        // The server may have dropped an idle connection. The second attempt makes a new one.
        if !self.in_transaction
            && self.link()?.is_connected()
            && let Ok(rows) = self.trip(Some(Query::new(sql, query.args.clone()))).await
        {
            return Ok(rows);
        }
        self.trip(Some(query)).await
    }

    async fn trip(&mut self, query: Option<Query>) -> Result<Vec<Row>> {
        self.check()?;
        let link = self.link.as_deref_mut().ok_or(Error::Closed)?;
        self.failure = Some(Error::Closed);
        // Boxed, or every future that reads the store would carry the driver's state.
        let rows = match query {
            Some(query) => Box::pin(self.batch.ask(link, query)).await,
            None => Box::pin(self.batch.send(link)).await.map(|_| Vec::new()),
        };
        self.failure = rows.as_ref().err().map(Error::copy);
        rows
    }

    /// Sends the writes that wait, so that any failure of theirs shows now.
    pub async fn flush(&mut self) -> Result<()> {
        if self.is_postgres() { self.trip(None).await.map(drop) } else { Ok(()) }
    }

    /// For statements that the batch does not see, and after which it knows nothing.
    pub(crate) async fn bare_link(&mut self) -> Result<&mut Link> {
        self.batch.end();
        self.flush().await?;
        self.link()
    }

    pub(crate) async fn all<T: FromRow>(&mut self, sql: &'static str, args: Vec<Cell>) -> Result<Vec<T>> {
        self.rows(sql, args).await?.iter().map(T::from_row).collect()
    }

    pub(crate) async fn first<T: FromRow>(
        &mut self,
        sql: &'static str,
        args: Vec<Cell>,
    ) -> Result<Option<T>> {
        self.rows(sql, args).await?.first().map(T::from_row).transpose()
    }

    pub(crate) async fn one<T: FromRow>(&mut self, sql: &'static str, args: Vec<Cell>) -> Result<T> {
        self.first(sql, args)
            .await?
            .ok_or_else(|| Error::Database("a row that was expected is not there".into()))
    }

    /// With PostgreSQL a failure may show only at a later statement, or at the commit.
    pub(crate) async fn execute(&mut self, sql: &'static str, args: Vec<Cell>) -> Result<()> {
        if !self.is_postgres() || !self.in_transaction {
            return self.rows(sql, args).await.map(drop);
        }
        let query = self.admit(sql, args)?;
        self.batch.add(query);
        if self.batch.is_full() { self.flush().await } else { Ok(()) }
    }

    /// The same, for a row that many transactions write.
    pub(crate) async fn execute_last(&mut self, sql: &'static str, args: Vec<Cell>) -> Result<()> {
        if self.may_write.is_none() {
            return self.execute(sql, args).await;
        }
        self.admit(sql, args).map(|query| self.batch.add_last(query))
    }
}
