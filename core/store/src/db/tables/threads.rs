use baton_protocol::{Address, Name};

use crate::keys::thread_key;
use crate::sql::{args, record, row_id};
use crate::{Extent, MessageId, Reader, Result, Tx};

row_id!(ThreadId);

record! {
    /// An address at which a bot has been involved.
    pub Thread {
        id: ThreadId,
        address: Address,
        /// Who holds the baton.
        owner: Option<Name>,
        /// The last message before the latest `!new`. Bots see only what follows it.
        floor: MessageId,
    }
}

impl Reader {
    pub async fn thread(&mut self, id: ThreadId) -> Result<Thread> {
        self.one("SELECT * FROM threads WHERE id = $1", args![id]).await
    }

    pub async fn thread_at(&mut self, address: &Address) -> Result<Option<Thread>> {
        self.first("SELECT * FROM threads WHERE address = $1", args![thread_key(address)]).await
    }
}

impl Tx {
    pub async fn open_thread(&mut self, address: &Address) -> Result<Thread> {
        if let Some(thread) = self.thread_at(address).await? {
            return Ok(thread);
        }
        let is_locked =
            matches!(&self.extent, Extent::ThreadAt(locked) if thread_key(locked) == thread_key(address));
        if !is_locked {
            self.need_whole()?;
        }
        let now = self.now();
        let sql = "INSERT INTO threads (address, platform, channel, created_at) VALUES ($1, $2, $3, $4) RETURNING *";
        self.expect(crate::reads![thread_at(address)]);
        let thread: Thread =
            self.one(sql, args![thread_key(address), address.platform, address.channel, now]).await?;
        if is_locked {
            self.extent = Extent::Thread(thread.id);
        }
        Ok(thread)
    }

    pub async fn give_baton(&mut self, thread: ThreadId, to: &Name) -> Result<()> {
        self.need_thread(thread)?;
        self.execute("UPDATE threads SET owner = $2 WHERE id = $1", args![thread, to]).await
    }

    /// One compare-and-swap. False if `from` no longer holds the baton.
    pub async fn pass_baton(&mut self, thread: ThreadId, from: &Name, to: &Name) -> Result<bool> {
        self.need_thread(thread)?;
        let sql = "UPDATE threads SET owner = $3 WHERE id = $1 AND owner = $2 RETURNING id AS value";
        Ok(self.first::<ThreadId>(sql, args![thread, from, to]).await?.is_some())
    }

    /// Hides the messages up to `floor` from bots, which gives each a new conversation.
    pub async fn restart_thread(
        &mut self,
        thread: ThreadId,
        floor: MessageId,
        owner: Option<&Name>,
    ) -> Result<()> {
        self.need_thread(thread)?;
        self.execute("UPDATE threads SET floor = $2, owner = $3 WHERE id = $1", args![thread, floor, owner])
            .await
    }
}
