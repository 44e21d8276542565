//! The one reader of attachments, pages and workspace files. Documents become text, photos are scaled, and
//! recordings become plain sound. The parsing is done in a child process, within limits of time and memory.

mod charset;
mod child;
mod html;
mod job;
mod office;
mod pdf;
mod picture;
mod sound;

use std::time::Duration;

use async_trait::async_trait;
use baton_ports::files::{Document, FileReader, Reading};
use baton_protocol::File;
use bytes::Bytes;
use tokio::sync::Semaphore;
use tokio::time::timeout;

pub use crate::charset::decode;
pub use crate::child::read_file_if_asked;
use crate::job::Job;
pub use crate::job::{is_document, tidy};

/// Of a page's text, and of a file's.
pub const MAX_PAGE_TEXT: usize = 1 << 20;
const MAX_FILE_TEXT: usize = 8 << 20;
const MAX_AT_ONCE: usize = 4;

pub struct Reader {
    /// For one file, from when its turn comes.
    time: Duration,
    turns: Semaphore,
    /// A photo takes about 50 MiB to scale, and only a moment, so they take turns.
    pictures: Semaphore,
}

impl Default for Reader {
    fn default() -> Self {
        Self::new(Duration::from_secs(30))
    }
}

impl Reader {
    pub fn new(time: Duration) -> Self {
        Self { time, turns: Semaphore::new(MAX_AT_ONCE), pictures: Semaphore::new(1) }
    }

    /// What a server has sent. Of HTML it gives the main content. The text may be empty.
    pub async fn page(&self, content_type: &str, body: Bytes) -> Result<Document, String> {
        let (name, content_type) = (String::new(), content_type.to_owned());
        let job = Job { name, content_type, is_page: true, max_text: MAX_PAGE_TEXT, time: self.time };
        match self.run(job, body).await? {
            Reading::Text(document) => Ok(document),
            _ => Err(child::CRASHED.to_owned()),
        }
    }

    async fn run(&self, job: Job, body: Bytes) -> Result<Reading, String> {
        let _turn = self.turns.acquire().await;
        let reading = timeout(self.time, child::read(job, body)).await;
        reading.map_err(|_| format!("reading it took more than {:?}", self.time))?
    }
}

#[async_trait]
impl FileReader for Reader {
    async fn read(&self, file: &File) -> Result<Reading, String> {
        // Chat clients name a character set without having looked.
        let content_type = file.media_type.split(';').next().unwrap_or_default().to_ascii_lowercase();
        let name = file.name.to_lowercase();
        let job = Job { name, content_type, is_page: false, max_text: MAX_FILE_TEXT, time: self.time };
        let _turn = if picture::is_one(&file.bytes) { Some(self.pictures.acquire().await) } else { None };
        self.run(job, file.bytes.clone()).await
    }
}
