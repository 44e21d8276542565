//! Opens pages, once for everyone who asks within a few minutes.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{OnceCell, Semaphore};
use tokio::time::Instant;
use url::Url;

use crate::fetch::{Fetched, Fetcher};
use crate::search::{Engine, wikipedia};
use baton_files::Reader;
use baton_ports::files::Document;

const KEEP_FOR: Duration = Duration::from_secs(300);
const MAX_KEPT: usize = 48;
/// Beyond this many at once, a page waits until it is asked for.
const MAX_PREFETCHES: usize = 12;

/// A page and its final address, or why it could not be opened.
pub(crate) type Opened = Result<(Url, Arc<Document>), String>;

pub(crate) struct Pages {
    fetcher: Fetcher,
    reader: Reader,
    engines: Arc<[Engine]>,
    /// Oldest first.
    kept: Mutex<VecDeque<Kept>>,
    prefetches: Arc<Semaphore>,
}

struct Kept {
    url: Url,
    since: Instant,
    page: Arc<OnceCell<Opened>>,
}

impl Pages {
    pub(crate) fn new(fetcher: Fetcher, reader: Reader, engines: Arc<[Engine]>) -> Self {
        let prefetches = Arc::new(Semaphore::new(MAX_PREFETCHES));
        Self { fetcher, reader, engines, kept: Mutex::default(), prefetches }
    }

    /// With `stays_on_site`, no redirect to another is followed.
    pub(crate) async fn open(&self, mut url: Url, stays_on_site: bool) -> Opened {
        url.set_fragment(None);
        let slot = self.slot(&url);
        let opened = slot.get_or_init(|| self.load(&url, stays_on_site)).await.clone();
        if opened.is_err() {
            // Those who waited share the failure; the next to ask tries again.
            self.kept().retain(|kept| !Arc::ptr_eq(&kept.page, &slot));
        }
        opened
    }

    /// Starts to open a page in the background.
    pub(crate) fn prefetch(self: &Arc<Self>, url: Url) {
        let Ok(permit) = self.prefetches.clone().try_acquire_owned() else { return };
        let pages = self.clone();
        tokio::spawn(async move {
            if let Err(reason) = pages.open(url, false).await {
                tracing::debug!(reason, "a search result did not load");
            }
            drop(permit);
        });
    }

    fn slot(&self, url: &Url) -> Arc<OnceCell<Opened>> {
        let mut kept = self.kept();
        kept.retain(|kept| kept.since.elapsed() < KEEP_FOR);
        if let Some(found) = kept.iter().find(|kept| kept.url == *url) {
            return found.page.clone();
        }
        if kept.len() >= MAX_KEPT {
            kept.pop_front();
        }
        let page = Arc::default();
        kept.push_back(Kept { url: url.clone(), since: Instant::now(), page: Arc::clone(&page) });
        page
    }

    fn kept(&self) -> MutexGuard<'_, VecDeque<Kept>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn load(&self, url: &Url, stays_on_site: bool) -> Opened {
        if let Some((engine, api)) =
            self.engines.iter().find_map(|it| Some((it, wikipedia::article_api(it, url)?)))
            && let Ok(Ok(reply)) =
                engine.pause.around(|| self.fetcher.fetch(&api, false), |failure| failure.wait).await
            && let Some(article) = wikipedia::article(&reply.body)
        {
            return Ok((url.clone(), Arc::new(article)));
        }
        let fetched = self.fetcher.fetch(url, stays_on_site).await.map_err(|failure| failure.why)?;
        let url = fetched.url.clone();
        Ok((url, Arc::new(self.read(fetched).await?)))
    }

    async fn read(&self, Fetched { content_type, body, cut, .. }: Fetched) -> Result<Document, String> {
        if let Some(cut) = cut.filter(|_| baton_files::is_document(&body)) {
            return Err(format!("the document was {cut}, and part of one cannot be read"));
        }
        let document = self.reader.page(&content_type, body.into()).await?;
        match cut {
            _ if !document.text.is_empty() => Ok(Document { cut: cut.or(document.cut), ..document }),
            Some(cut) => Err(format!("it was {cut} before any text came")),
            None => Err("it has no text; it may need JavaScript".into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use baton_http::Guard;

    #[test]
    fn the_cache_forgets_the_old_and_the_surplus() {
        let pages = Pages::new(Fetcher::new(Guard::new(&[]), KEEP_FOR), Reader::new(KEEP_FOR), Arc::new([]));
        let slot = |n: usize| pages.slot(&format!("https://example.org/{n}").parse().unwrap());
        let slots: Vec<_> = (0..=MAX_KEPT).map(slot).collect();
        assert!(Arc::ptr_eq(&slots[1], &slot(1)));
        assert!(!Arc::ptr_eq(&slots[0], &slot(0)));
        pages.kept().iter_mut().for_each(|kept| kept.since -= KEEP_FOR);
        assert!(!Arc::ptr_eq(&slots[5], &slot(5)));
        assert_eq!(pages.kept().len(), 1);
    }
}
