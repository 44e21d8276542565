//! Files in and out.

use std::collections::HashMap;
use std::time::Duration;

use baton_protocol::{
    AdapterError, Address, Attachment, Delivery, File, HostError, PostId, StateChange, Time,
};
use http::header;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use crate::adapter::Slack;
use crate::api::{Failure, successful};
use crate::posting::THREAD_GONE;

/// A file's post cannot carry metadata, so the file's id is stored under the delivery's key.
const UPLOADS: &str = "upload/";
const KEEP_UPLOADS: Duration = Duration::from_secs(14 * 24 * 3600);
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(120);
/// Slack posts a file only once it has scanned it. These are the pauses between looks.
const LOOKS_MILLIS: [u64; 6] = [0, 250, 500, 1000, 2000, 4000];
/// A file that has not been posted this long after its upload never will be.
const SHARED_WITHIN: Duration = Duration::from_secs(120);
const MAX_REDIRECTS: usize = 3;

#[derive(Serialize, Deserialize)]
struct Upload {
    file: String,
    at: Time,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FileInfo {
    name: Option<String>,
    mimetype: Option<String>,
    size: u64,
    url_private_download: Option<Url>,
    /// By `public` or `private`, then by channel.
    shares: HashMap<String, HashMap<String, Vec<Share>>>,
}

#[derive(Deserialize)]
struct Share {
    ts: String,
}

impl Slack {
    pub async fn share_file(&self, delivery: &Delivery, file: &File) -> Result<PostId, Failure> {
        // Until the upload is completed nothing shows, whatever became of a request.
        let id = self.upload(&delivery.address, file).await.map_err(|failure| match failure {
            Failure::Unknown(reason) => Failure::Unsent(reason),
            failure => failure,
        })?;
        let record = json!(Upload { file: id.clone(), at: self.host.now() }).to_string();
        let record = StateChange::put(format!("{UPLOADS}{}", delivery.key), record);
        self.host
            .commit(Vec::new(), vec![record])
            .await
            .map_err(|error| Failure::Unsent(error.to_string()))?;

        let Delivery { address, part, .. } = delivery;
        let files = json!([{"id": id, "title": file.name}]).to_string();
        let mut form = vec![("files", files.as_str()), ("channel_id", &address.channel)];
        form.extend(address.thread.as_deref().map(|thread| ("thread_ts", thread)));
        form.extend((!part.text.is_empty()).then_some(("initial_comment", part.text.as_str())));
        self.api.call::<IgnoredAny>("files.completeUploadExternal", &form).await?;

        let post = self.await_share(&id, &address.channel).await.ok().flatten();
        post.ok_or_else(|| Failure::Unknown("Slack has the file, but has not posted it yet".into()))
    }

    async fn upload(&self, address: &Address, file: &File) -> Result<String, Failure> {
        #[derive(Deserialize)]
        struct Slot {
            upload_url: Url,
            file_id: String,
        }
        if file.bytes.is_empty() {
            return Err(Failure::refused(format!("{} is empty, and Slack takes no empty file", file.name)));
        }
        if let Some(thread) = &address.thread {
            // Slack would share the file with the whole channel instead.
            let form = [("channel", address.channel.as_str()), ("ts", thread), ("limit", "1")];
            match self.api.call::<IgnoredAny>("conversations.replies", &form).await {
                Err(failure) if failure.is("thread_not_found") => return Err(Failure::refused(THREAD_GONE)),
                answer => answer?,
            };
        }
        let form = [("filename", file.name.as_str()), ("length", &file.bytes.len().to_string())];
        let slot: Slot = self.api.call("files.getUploadURLExternal", &form).await?;
        let request = self.api.http.post(on_slack(&self.api.url, slot.upload_url)?);
        let request =
            request.header(header::CONTENT_TYPE, "application/octet-stream").body(file.bytes.clone());
        successful("an upload", request.timeout(TRANSFER_TIMEOUT).send().await?)?;
        Ok(slot.file_id)
    }

    pub async fn find_file(&self, delivery: &Delivery) -> Result<Option<PostId>, AdapterError> {
        let record = self.host.get(&format!("{UPLOADS}{}", delivery.key)).await?;
        let Some(upload) = record.and_then(|record| serde_json::from_slice::<Upload>(&record).ok()) else {
            return Ok(None);
        };
        match self.await_share(&upload.file, &delivery.address.channel).await {
            Err(failure) if failure.is("file_not_found") || failure.is("file_deleted") => Ok(None),
            Ok(None) if self.host.now().since(upload.at) < SHARED_WITHIN => {
                Err(AdapterError::Transient("Slack may yet post the file".into()))
            }
            found => Ok(found?),
        }
    }

    async fn await_share(&self, file: &str, channel: &str) -> Result<Option<PostId>, Failure> {
        for pause in LOOKS_MILLIS {
            tokio::time::sleep(Duration::from_millis(pause)).await;
            let info = self.file_info(file).await?;
            if let Some(share) = info.shares.values().find_map(|channels| channels.get(channel)?.first()) {
                return Ok(Some(share.ts.as_str().into()));
            }
        }
        Ok(None)
    }

    pub async fn expired_uploads(&self) -> Result<Vec<StateChange>, HostError> {
        let is_live = |record: &[u8]| {
            serde_json::from_slice(record)
                .is_ok_and(|upload: Upload| self.host.now() < upload.at + KEEP_UPLOADS)
        };
        let expired = self.host.scan(UPLOADS).await?.into_iter().filter(|(_, record)| !is_live(record));
        Ok(expired.map(|(key, _)| StateChange::delete(key)).collect())
    }

    pub async fn fetch_file(&self, attachment: &Attachment, max_bytes: u64) -> Result<File, Failure> {
        let info = self.file_info(&attachment.handle).await?;
        let name = info.name.unwrap_or_else(|| attachment.name.clone());
        let too_large = || Failure::refused(format!("{name} is larger than {max_bytes} bytes"));
        if info.size > max_bytes {
            return Err(too_large());
        }
        let mut next = info.url_private_download;
        for _ in 0..=MAX_REDIRECTS {
            let Some(url) = next else { break };
            let request =
                self.api.http.get(on_slack(&self.api.url, url)?).bearer_auth(self.api.token.expose());
            let response = request.timeout(TRANSFER_TIMEOUT).send().await?;
            if !response.status().is_redirection() {
                let bytes = baton_http::read_body(successful("a download", response)?, max_bytes).await?;
                let media_type = info.mimetype.as_ref().unwrap_or(&attachment.media_type);
                return Ok(File::new(&name, media_type, bytes.ok_or_else(too_large)?));
            }
            let location = response.headers().get(header::LOCATION);
            next = location.and_then(|location| response.url().join(location.to_str().ok()?).ok());
        }
        Err(Failure::refused(format!("Slack offers no download of {name}")))
    }

    async fn file_info(&self, file: &str) -> Result<FileInfo, Failure> {
        #[derive(Deserialize)]
        struct Answer {
            file: FileInfo,
        }
        Ok(self.api.call::<Answer>("files.info", &[("file", file)]).await?.file)
    }
}

/// Anyone can add a "file" that lives at a URL of their choosing, and a download carries the token.
fn on_slack(api: &Url, url: Url) -> Result<Url, Failure> {
    let below = |(host, api): (&str, &str)| host.strip_suffix(api).is_some_and(|rest| rest.ends_with('.'));
    if url.origin() == api.origin()
        || url.scheme() == "https" && url.domain().zip(api.domain()).is_some_and(below)
    {
        return Ok(url);
    }
    Err(Failure::refused("the file is not stored on Slack"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_goes_only_to_slack() {
        let api = Url::parse("https://slack.com/api").unwrap();
        let allowed = |url| on_slack(&api, Url::parse(url).unwrap()).is_ok();
        assert!(allowed("https://files.slack.com/files-pri/T1-F1/a.png"));
        for url in [
            "http://files.slack.com/a",
            "https://notslack.com/a",
            "https://files.slack.com.example.org/a",
            "https://slack.com@example.org/a",
        ] {
            assert!(!allowed(url), "{url}");
        }
    }
}
