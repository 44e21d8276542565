//! Calls made as the account: signed, paid for, and repeated once if the token has expired.

use std::sync::Arc;

use baton_protocol::{Fee, Host, Money};
use reqwest::{Client, RequestBuilder, Response};
use url::Url;

use crate::Settings;
use crate::fees::{Receipts, Resource};
use crate::http::{self, Failure};
use crate::keyring::Keyring;
use crate::wire::{Fields, Page};

/// The least that X allows. A poll that finds nothing sets aside the price of this many posts.
const SMALL_PAGE: u64 = 5;
const LARGE_PAGE: u64 = 25;
/// X keeps 800 mentions. This many small pages hold them all, so more means that X is going in circles.
const MAX_PAGES: usize = 200;

pub(crate) struct Api {
    pub settings: Settings,
    pub host: Arc<dyn Host>,
    pub client: Client,
    pub keyring: Arc<Keyring>,
    receipts: Receipts,
}

/// A list that X gives newest first, a page at a time.
pub(crate) struct Listing<'a> {
    pub path: &'a [&'a str],
    pub items: Resource,
    pub fields: Fields,
    pub since_id: Option<&'a str>,
}

impl Api {
    pub fn new(settings: Settings, keyring: Arc<Keyring>, host: Arc<dyn Host>) -> Result<Self, Failure> {
        let client = http::client()?;
        Ok(Self { settings, host, client, keyring, receipts: Receipts::default() })
    }

    pub fn url(&self, path: &[&str]) -> Url {
        http::endpoint(&self.settings.url, path)
    }

    /// The pages of `listing`, up to the first that `is_enough`.
    pub async fn pages(
        &self,
        listing: Listing<'_>,
        is_enough: impl Fn(&Page) -> bool,
    ) -> Result<Vec<Page>, Failure> {
        let mut pages: Vec<Page> = Vec::new();
        let mut size = SMALL_PAGE;
        while pages.len() < MAX_PAGES {
            let count = size.to_string();
            let mut query = [listing.fields.query, &[("max_results", &count)]].concat();
            query.extend(listing.since_id.map(|id| ("since_id", id)));
            query.extend(
                pages.last().and_then(|page| Some(("pagination_token", page.meta.next_token.as_deref()?))),
            );
            let page = match self.read(listing.path, &query, listing.items, listing.fields.most * size).await
            {
                Err(Failure::NoMoney) if size > SMALL_PAGE => {
                    size = SMALL_PAGE;
                    continue;
                }
                page => page?,
            };
            let is_last = page.meta.next_token.is_none() || is_enough(&page);
            pages.push(page);
            if is_last {
                return Ok(pages);
            }
            // DMs cannot be asked for by `since_id`, so a large page would pay for old ones.
            size = if matches!(listing.items, Resource::Dm) { SMALL_PAGE } else { LARGE_PAGE };
        }
        Err(Failure::Unknown(format!("its list goes on for over {MAX_PAGES} pages")))
    }

    /// A read, billed by the items that come back.
    pub async fn read(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
        items: Resource,
        most: Money,
    ) -> Result<Page, Failure> {
        let fee = self.reserve(most).await?;
        let page = self.call(|client| client.get(self.url(path)).query(query)).await;
        // What a lost answer held is booked when it is read again, which X does not bill again.
        let billed = page.as_ref().map(|page| page.billed(items)).unwrap_or_default();
        let cost = self.receipts.charge(&*self.host, &billed).await?;
        self.host.settle_fee(fee, cost).await?;
        page
    }

    /// A write, billed by the request. One that may have been carried out is booked.
    pub async fn write(
        &self,
        price: Money,
        request: impl Fn(&Client) -> RequestBuilder,
    ) -> Result<Page, Failure> {
        let fee = self.reserve(price).await?;
        let page = self.call(request).await;
        let cost = if matches!(page, Ok(_) | Err(Failure::Unknown(_))) { price } else { Money::ZERO };
        // The outcome matters more, and a fee that is never settled is charged in full.
        if let Err(error) = self.host.settle_fee(fee, cost).await {
            tracing::warn!(%error, "an X fee could not be settled");
        }
        page
    }

    /// A call that X does not bill.
    pub async fn call(&self, request: impl Fn(&Client) -> RequestBuilder) -> Result<Page, Failure> {
        http::json(self.signed(request).await?).await
    }

    pub async fn signed(&self, request: impl Fn(&Client) -> RequestBuilder) -> Result<Response, Failure> {
        let mut may_refresh = self.keyring.can_refresh();
        loop {
            let token = self.keyring.access(&*self.host).await?;
            let signed = request(&self.client).bearer_auth(token.expose());
            match http::exchange(signed, self.host.now(), |text| token.scrub(text)).await {
                Err(Failure::Unauthorized(_)) if may_refresh => may_refresh = false,
                outcome => return outcome,
            }
            self.keyring.clone().refresh(self.client.clone(), self.host.clone(), token).await?;
        }
    }

    async fn reserve(&self, most: Money) -> Result<Fee, Failure> {
        self.host.reserve_fee(most).await?.ok_or(Failure::NoMoney)
    }
}
