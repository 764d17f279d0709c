//! Plain HTTP requests.

use crate::wait::patience;

/// A server's answer.
#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    pub body: String,
}

/// Fails if nothing answers, or if the body is not UTF-8.
pub fn get(url: &str) -> Result<Response, String> {
    get_with(url, &[])
}

/// The same, with these headers.
pub fn get_with(url: &str, headers: &[(&str, &str)]) -> Result<Response, String> {
    let fail = |error| format!("GET {url}: {error}");
    let response = minreq::get(url)
        .with_headers(headers.iter().copied())
        .with_timeout(patience().as_secs())
        .send()
        .map_err(fail)?;
    Ok(Response {
        status: response.status_code as u16,
        body: response.as_str().map_err(fail)?.to_owned(),
    })
}
