//! Reads a body within a limit, which is counted after decompression.

use reqwest::Response;

/// `None` as soon as the body proves longer than `max` bytes.
pub async fn read_body(mut response: Response, max: u64) -> reqwest::Result<Option<Vec<u8>>> {
    let (mut body, max) = (Vec::new(), usize::try_from(max).unwrap_or(usize::MAX));
    Ok(read_up_to(&mut response, &mut body, |_| max).await?.then_some(body))
}

/// Says whether `body` is whole. It keeps what arrived, also after an error or a cancellation.
/// `max` is shown the bytes so far, since the limit may depend on what they are.
pub async fn read_up_to(
    response: &mut Response,
    body: &mut Vec<u8>,
    max: impl Fn(&[u8]) -> usize,
) -> reqwest::Result<bool> {
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > max(body) {
            body.truncate(max(body));
            return Ok(false);
        }
    }
    Ok(true)
}
