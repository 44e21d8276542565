//! Follows a folder. Each new mail is committed together with the place after it.

use baton_protocol::{Event, Host, StateChange, Time};
use serde::{Deserialize, Serialize};

use crate::Mailbox;
use crate::imap::{Imap, Result, Stored};

#[derive(Serialize, Deserialize)]
struct Cursor {
    validity: u32,
    next: u32,
    /// When the latest mail came. This is what is left to go by if the server numbers the folder anew.
    since: Time,
    is_renumbered: bool,
}

/// What a mail comes to. It is given the folder's validity.
pub type Hear<'a> = dyn Fn(&Stored, u32) -> (Option<Event>, Vec<StateChange>) + Sync + 'a;

pub async fn follow(mailbox: &Mailbox, host: &dyn Host, hear: &Hear<'_>) -> Result<()> {
    // Another mailbox has no history of ours, and none of its own is answered.
    let key = format!("cursor/{}/{}", mailbox.address, mailbox.folder);
    let save = |cursor: &Cursor| StateChange::put(&key, serde_json::to_vec(cursor).unwrap_or_default());
    let mut imap = Imap::open(mailbox).await?;
    let mut cursor =
        match host.get(&key).await?.and_then(|stored| serde_json::from_slice::<Cursor>(&stored).ok()) {
            Some(known) if known.validity == imap.validity => known,
            Some(known) => Cursor { validity: imap.validity, next: 1, is_renumbered: true, ..known },
            None => {
                Cursor { validity: imap.validity, next: imap.next, since: host.now(), is_renumbered: false }
            }
        };
    host.commit(Vec::new(), vec![save(&cursor)]).await?;
    let mut is_ready = false;
    loop {
        // `*` is the last mail, even if that is an older one.
        let mut new = imap.search(&format!("UID {}:*", cursor.next)).await?;
        new.retain(|uid| *uid >= cursor.next);
        for uid in new {
            let mail = imap.fetch(uid).await?;
            let is_old = |mail: &Stored| {
                cursor.is_renumbered && mail.arrived_at.millis() / 1000 < cursor.since.millis() / 1000
            };
            let mail = mail.filter(|mail| !is_old(mail));
            let (event, mut changes) =
                mail.as_ref().map(|mail| hear(mail, cursor.validity)).unwrap_or_default();
            cursor.next = uid.saturating_add(1);
            if let Some(mail) = mail.filter(|_| !cursor.is_renumbered) {
                cursor.since = cursor.since.max(mail.arrived_at.min(host.now()));
            }
            changes.push(save(&cursor));
            host.commit(Vec::from_iter(event), changes).await?;
        }
        cursor.is_renumbered = false;
        if !std::mem::replace(&mut is_ready, true) {
            host.ready();
        }
        imap = imap.wait().await?;
    }
}
