//! Filters a name's addresses at the moment of connecting, so that it cannot change its answer between the
//! check and the use.

use std::net::SocketAddr;
use std::sync::Arc;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use crate::{Proxies, Refusal};

/// A client's resolver, which keeps of a name's addresses those that `permitted` gives back.
/// It passes a proxy's own name, which is the operator's choice and is usually private.
pub fn resolver(
    permitted: impl Fn(&str, Vec<SocketAddr>) -> Result<Vec<SocketAddr>, Refusal> + Send + Sync + 'static,
) -> impl Resolve {
    Filter(Arc::new(permitted))
}

struct Filter<F>(Arc<F>);

impl<F> Resolve for Filter<F>
where
    F: Fn(&str, Vec<SocketAddr>) -> Result<Vec<SocketAddr>, Refusal> + Send + Sync + 'static,
{
    fn resolve(&self, name: Name) -> Resolving {
        let permitted = self.0.clone();
        Box::pin(async move {
            let name = name.as_str();
            let found = tokio::net::lookup_host((name, 0)).await?.collect();
            let kept = if Proxies::from_env()?.is_proxy(name) { found } else { permitted(name, found)? };
            Ok(Box::new(kept.into_iter()) as Addrs)
        })
    }
}
