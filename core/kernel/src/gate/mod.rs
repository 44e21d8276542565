//! The one gate that all a model writes must pass on its way out: a tool call, a prefetch, a post, a draft,
//! a stream, a memory or a routine. Each of those is carried out by a function that takes a [`Cleared`], and
//! only [`clear`] can make one.

pub mod addresses;

use std::ops::Deref;

use async_trait::async_trait;
use futures::future::BoxFuture;

/// Something that wants to leave, and what the gate checks of it. `At` is a step, or a transaction where
/// no run is behind it.
#[async_trait]
pub trait WayOut<At: Send>: Send {
    /// What may leave, which can differ from what was proposed.
    type Passed;
    /// Why nothing does.
    type Stop;

    async fn check(self, at: &mut At) -> Result<Self::Passed, Self::Stop>;
}

pub struct Cleared<T>(T);

pub fn clear<'a, At: Send, Way: WayOut<At> + 'a>(
    at: &'a mut At,
    way: Way,
) -> BoxFuture<'a, Result<Cleared<Way::Passed>, Way::Stop>> {
    Box::pin(async move { way.check(at).await.map(Cleared) })
}

impl<T> Cleared<T> {
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for Cleared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
