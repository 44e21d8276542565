//! Who stands behind each web address in a thread. Only digests are kept, so an erasure leaves no address here.

use sha2::{Digest, Sha256};

use crate::sql::{args, word_column};
use crate::{Reader, Result, ThreadId, TriggerId, Tx};

word_column! {
    Voucher {
        /// A member or the operator gave it, or it has been opened already.
        Given = "given",
        /// A search engine found it.
        Found = "found",
        /// A page, an event, a file or a guest gave it.
        Linked = "linked",
        /// A model has sent it out, so whatever gives it back is an echo.
        Nobody = "nobody",
    }
}

fn digest(address: &str) -> String {
    hex::encode(Sha256::digest(address))
}

impl Reader {
    pub async fn voucher(&mut self, thread: ThreadId, address: &str) -> Result<Option<Voucher>> {
        let sql = "SELECT voucher AS value FROM addresses WHERE thread = $1 AND digest = $2";
        self.first(sql, args![thread, digest(address)]).await
    }
}

impl Tx {
    /// The first voucher stays, unless a person gives the address, or an engine finds one that was only linked.
    pub async fn vouch(&mut self, thread: ThreadId, address: &str, voucher: Voucher) -> Result<()> {
        let now = self.now();
        self.execute(
            "INSERT INTO addresses (thread, digest, voucher, seen_at) VALUES ($1, $2, $3, $4)
             ON CONFLICT (thread, digest) DO UPDATE SET seen_at = $4, voucher =
               CASE WHEN $3 = 'given' OR ($3 = 'found' AND addresses.voucher = 'linked') THEN $3
                    ELSE addresses.voucher END",
            args![thread, digest(address), voucher, now],
        )
        .await
    }

    /// Counts `hops` more for the trigger, unless that would make more than `most`.
    pub async fn take_hops(&mut self, trigger: TriggerId, hops: usize, most: usize) -> Result<bool> {
        let sql =
            "UPDATE triggers SET hops = hops + $2 WHERE id = $1 AND hops + $2 <= $3 RETURNING id AS value";
        Ok(self.first::<TriggerId>(sql, args![trigger, hops, most]).await?.is_some())
    }
}
