//! Files in and out, encrypted where the room is.

use std::io::Read;
use std::time::Duration;

use baton_protocol::{AdapterError, Attachment, File};
use matrix_sdk::Room;
use matrix_sdk::ruma::api::client::media::create_content;
use matrix_sdk::ruma::events::room::{EncryptedFile, MediaSource};
use matrix_sdk_crypto::{AttachmentDecryptor, AttachmentEncryptor};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::Api;
use crate::errors::from_sdk;

const TRANSFER_TIME: Duration = Duration::from_secs(300);
const ANY_TYPE: &str = "application/octet-stream";

/// The file that a message's `content` holds.
pub fn attachment(content: &Value) -> Option<Attachment> {
    let handle = serde_json::to_string(&MediaSource::deserialize(content).ok()?).ok()?;
    let name = content["filename"].as_str().or(content["body"].as_str())?;
    let mut attachment =
        Attachment::new(name, content["info"]["mimetype"].as_str().unwrap_or(ANY_TYPE), handle);
    attachment.size = content["info"]["size"].as_u64();
    attachment.is_voice = ["m.voice", "org.matrix.msc3245.voice"].iter().any(|key| content[key].is_object());
    Some(attachment)
}

pub async fn download(api: &Api, attachment: &Attachment, max_bytes: u64) -> Result<File, AdapterError> {
    let refuse = |why: &str| AdapterError::Refused(format!("cannot read {:?}: {why}", attachment.name));
    let source: MediaSource =
        serde_json::from_str(&attachment.handle).map_err(|_| refuse("no Matrix file"))?;
    let uri = match &source {
        MediaSource::Plain(uri) => uri,
        MediaSource::Encrypted(file) => &file.url,
    };
    let (server, id) = uri.parts().map_err(|_| refuse("its address is not an mxc:// URI"))?;
    let mut bytes =
        match api.download(&["v1", "media", "download", server.as_str(), id], max_bytes, TRANSFER_TIME).await
        {
            Err(AdapterError::Refused(why)) => return Err(refuse(&why)),
            other => other?,
        };
    if let MediaSource::Encrypted(file) = source {
        bytes = decrypt(&bytes, *file).ok_or_else(|| refuse("it does not match its key"))?;
    }
    Ok(File::new(&attachment.name, &attachment.media_type, bytes))
}

fn decrypt(mut sealed: &[u8], file: EncryptedFile) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(sealed.len());
    AttachmentDecryptor::new(&mut sealed, file.into()).ok()?.read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// Uploads `file`, and gives the content of the message that shows it.
pub async fn upload(room: &Room, file: &File) -> Result<Value, AdapterError> {
    let client = room.client();
    // A server may cut off a large upload without an answer, which would look worth retrying.
    let most = u64::from(client.load_or_fetch_max_upload_size().await.map_err(from_sdk)?);
    if file.bytes.len() as u64 > most {
        let reason = format!("{:?} is larger than the homeserver's limit of {most} bytes", file.name);
        return Err(AdapterError::Refused(reason));
    }
    let put = async |bytes: Vec<u8>, media_type: &str| {
        let mut request = create_content::v3::Request::new(bytes);
        let is_header_safe = media_type.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ');
        request.content_type = Some(if is_header_safe { media_type } else { ANY_TYPE }.to_owned());
        let sent = client.send(request).with_request_config(client.request_config().timeout(TRANSFER_TIME));
        sent.await.map(|answer| answer.content_uri).map_err(from_sdk)
    };

    let mut content = json!({
        "msgtype": match file.media_type.split_once('/') {
            Some(("image", _)) => "m.image",
            Some(("audio", _)) => "m.audio",
            Some(("video", _)) => "m.video",
            _ => "m.file",
        },
        "body": file.name,
        "filename": file.name,
        "info": { "mimetype": file.media_type, "size": file.bytes.len() },
    });
    if room.latest_encryption_state().await.map_err(from_sdk)?.is_encrypted() {
        let (mut plain, mut sealed) = (file.bytes.as_ref(), Vec::new());
        let mut encryptor = AttachmentEncryptor::new(&mut plain);
        encryptor.read_to_end(&mut sealed).map_err(from_sdk)?;
        let keys = encryptor.finish();
        content["file"] =
            json!(EncryptedFile::new(put(sealed, ANY_TYPE).await?, keys.encryption_info, keys.hashes));
    } else {
        content["url"] = json!(put(file.bytes.to_vec(), &file.media_type).await?);
    }
    Ok(content)
}
