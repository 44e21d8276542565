//! Who stands behind a web address. One that nobody does may be a message in disguise.

use std::collections::BTreeSet;

use baton_config::Fleet;
use baton_language::addresses;
use baton_ports::outflow::web_address;
use baton_store::{Result, ThreadId, Voucher};
use percent_encoding::percent_decode_str;

use crate::runtime::EngineTx;

/// Of one text. Those beyond have no voucher.
const MAX_ADDRESSES: usize = 100;

/// Notes that `voucher` stands behind each address in `text`.
pub async fn vouch_in(tx: &mut EngineTx, thread: ThreadId, text: &str, voucher: Voucher) -> Result<()> {
    for address in addresses::find(text).into_iter().take(MAX_ADDRESSES) {
        vouch(tx, thread, address, voucher).await?;
    }
    Ok(())
}

/// As it is written, and as a browser would write it.
pub async fn vouch(tx: &mut EngineTx, thread: ThreadId, address: &str, voucher: Voucher) -> Result<()> {
    let tidied = web_address(address).map(String::from).ok();
    let spellings: BTreeSet<&str> =
        tidied.as_deref().into_iter().chain([address]).map(addresses::key).collect();
    for spelling in spellings {
        tx.vouch(thread, spelling, voucher).await?;
    }
    Ok(())
}

/// The operator stands behind the addresses in the bots' instructions.
pub async fn voucher(tx: &mut EngineTx, thread: ThreadId, address: &str) -> Result<Voucher> {
    let (fleet, key) = (&tx.snapshot.fleet, addresses::key(address));
    let instructions = fleet.bots.values().map(|bot| &bot.instructions).filter(|text| text.contains(key));
    let is_instructed =
        instructions.flat_map(|text| addresses::find(text)).any(|it| addresses::key(it) == key);
    if is_instructed {
        return Ok(Voucher::Given);
    }
    Ok(tx.voucher(thread, key).await?.unwrap_or(Voucher::Nobody))
}

/// An address on a trusted host is not if it holds another, since many sites redirect to such a one.
pub fn is_trusted(fleet: &Fleet, address: &str) -> bool {
    web_address(address).is_ok_and(|url| {
        let inside = decoded(&url[url::Position::BeforePath..]);
        fleet.web.trusts(&url) && !inside.contains("//") && !inside.contains("/\\")
    })
}

/// `text` without its percent signs, also where it was encoded twice.
pub fn decoded(text: &str) -> String {
    let once = percent_decode_str(text).decode_utf8_lossy();
    percent_decode_str(&once).decode_utf8_lossy().into_owned()
}

/// Those of the addresses in `texts` that a platform may be left to fetch.
pub(crate) async fn harmless(
    tx: &mut EngineTx,
    thread: ThreadId,
    texts: &[&str],
) -> Result<BTreeSet<String>> {
    let mut harmless = BTreeSet::new();
    for address in texts.iter().flat_map(|text| addresses::find(text)).take(MAX_ADDRESSES) {
        let is_own = tx.runtime.public_url.get().is_some_and(|_| address.starts_with(&tx.runtime.link("/")));
        if is_own
            || is_trusted(&tx.snapshot.fleet, address)
            || voucher(tx, thread, address).await? != Voucher::Nobody
        {
            harmless.insert(address.to_owned());
        }
    }
    Ok(harmless)
}
