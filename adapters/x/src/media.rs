//! Images, in and out.

use baton_protocol::{Attachment, File};
use reqwest::multipart::{Form, Part};
use url::Url;

use crate::api::Api;
use crate::http::{self, Failure};

const MAX_IMAGE_BYTES: usize = 5_000_000;
const MAX_GIF_BYTES: usize = 15_000_000;
const GIF: &str = "image/gif";

pub(crate) fn attachment(url: &str) -> Option<Attachment> {
    let parsed = Url::parse(url).ok()?;
    let name = parsed.path_segments()?.next_back()?;
    let media_type = match name.rsplit('.').next()? {
        "png" => "image/png",
        "webp" => "image/webp",
        "gif" => GIF,
        _ => "image/jpeg",
    };
    Some(Attachment::new(name, media_type, url))
}

pub(crate) async fn download(api: &Api, attachment: &Attachment, max_bytes: u64) -> Result<File, Failure> {
    let Attachment { name, media_type, handle, .. } = attachment;
    let source = Url::parse(handle)
        .ok()
        .map(|url| through_api(url, &api.settings.url))
        .and_then(|url| Some((source(&url, &api.settings.url)?, url)));
    let response = match source {
        Some((Source::Public, url)) => {
            http::exchange(api.client.get(url), api.host.now(), str::to_owned).await?
        }
        Some((Source::Private, url)) => api.signed(|client| client.get(url.clone())).await?,
        None => return Err(Failure::Refused(format!("{name} is not on one of X's own servers"))),
    };
    let bytes = baton_http::read_body(response, max_bytes).await?;
    let bytes = bytes.ok_or_else(|| Failure::Refused(format!("{name} is over {max_bytes} bytes")))?;
    Ok(File::new(name, media_type, bytes))
}

/// A DM's image is named by an address that takes no token of ours. The API serves it under the same three ids.
fn through_api(url: Url, api: &Url) -> Url {
    let ids = url.path().split_once("/ton/data/dm/").map(|(_, ids)| ids);
    let served = ids.filter(|_| matches!(url.host_str(), Some("ton.twitter.com" | "ton.x.com")));
    served.and_then(|ids| api.join(&format!("/2/dm_conversations/media/{ids}")).ok()).unwrap_or(url)
}

#[derive(Debug, PartialEq)]
enum Source {
    Public,
    /// Images in DMs need the account's token.
    Private,
}

fn source(url: &Url, api: &Url) -> Option<Source> {
    match (url.scheme(), url.host_str()?) {
        _ if url.origin() == api.origin() => Some(Source::Private),
        ("https", host) if host.ends_with(".twimg.com") => Some(Source::Public),
        _ => None,
    }
}

/// Those of `files` that one post can carry: four images, or one GIF. A DM carries one of either.
pub(crate) fn postable(files: &[File], is_direct: bool) -> Vec<File> {
    let mut accepted = files.iter().filter(|file| match file.media_type.as_str() {
        "image/png" | "image/jpeg" | "image/webp" => file.bytes.len() <= MAX_IMAGE_BYTES,
        GIF => file.bytes.len() <= MAX_GIF_BYTES,
        _ => false,
    });
    let Some(first) = accepted.next() else { return Vec::new() };
    let more = if is_direct || first.media_type == GIF { 0 } else { 3 };
    std::iter::once(first).chain(accepted.filter(|file| file.media_type != GIF).take(more)).cloned().collect()
}

/// Gives the media's id. An upload shows nowhere until a post names it, so repeating one is safe.
pub(crate) async fn upload(api: &Api, file: &File, is_direct: bool) -> Result<String, Failure> {
    let place = if is_direct { "dm" } else { "tweet" };
    let kind = if file.media_type == GIF { "gif" } else { "image" };
    let page = api.call(|client| {
        let media = Part::stream_with_length(file.bytes.clone(), file.bytes.len() as u64).file_name("image");
        let form = Form::new().text("media_category", format!("{place}_{kind}")).part("media", media);
        client.post(api.url(&["media", "upload"])).multipart(form)
    });
    match page.await {
        Ok(page) => {
            page.ids().next().map(str::to_owned).ok_or(Failure::NotSent("an upload got no id".into()))
        }
        Err(Failure::Unknown(cause)) => Err(Failure::NotSent(cause)),
        Err(failure) => Err(failure),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn images_come_only_from_x_and_the_token_goes_only_where_it_is_needed() {
        let api = Url::parse("https://api.x.com").unwrap();
        let cases = [
            ("https://pbs.twimg.com/media/a.jpg", Some(Source::Public)),
            ("https://ton.x.com/1.1/ton/data/dm/1/2/a.jpg", Some(Source::Private)),
            ("https://ton.example.org/1.1/ton/data/dm/1/2/a.jpg", None),
            ("http://pbs.twimg.com/media/a.jpg", None),
            ("https://pbs.twimg.com.example.org/a.jpg", None),
            ("http://127.0.0.1/a.jpg", None),
        ];
        for (url, expected) in cases {
            assert_eq!(source(&through_api(Url::parse(url).unwrap(), &api), &api), expected, "{url}");
        }
    }
}
