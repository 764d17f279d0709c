//! What the server is handed to serve. It knows nothing of Slurm.

use std::sync::Arc;

/// A response body. Its parts are written in order, never copied or joined.
pub struct Body {
    pub parts: Vec<Arc<Vec<u8>>>,
}

/// What a route other than the metrics answers, with its HTTP status.
pub enum Document {
    /// It may use inline style and a form, but no script or outside asset.
    Html(u16, String),
    Json(u16, String),
}

/// Who sent a request.
pub struct Reader<'a> {
    /// Whether they gave a right password or a verified client certificate.
    pub has_credentials: bool,
    pub(super) headers: &'a [(String, Vec<u8>)],
}

impl<'a> Reader<'a> {
    /// The value of each header of this name.
    pub fn header(&self, wanted: &str) -> Vec<&'a [u8]> {
        let named = (self.headers.iter()).filter(|(name, _)| name.eq_ignore_ascii_case(wanted));
        named.map(|(_, value)| &value[..]).collect()
    }
}

/// What the server serves.
pub trait Content: Send + Sync + 'static {
    /// `collectors` holds the `collect[]` values (empty: all). With `gzip`, the
    /// parts together are one gzip stream. `Err` is the text of a 400.
    fn metrics(
        &self,
        reader: &Reader<'_>,
        collectors: &[String],
        gzip: bool,
    ) -> Result<Body, String>;
    /// The same for `/metrics/ROUTE`. `None` is a 404, and `Err` the text of a 503.
    fn metrics_at(
        &self,
        reader: &Reader<'_>,
        route: &str,
        gzip: bool,
    ) -> Option<Result<Body, String>>;
    /// Any other route. `path` and `query` are still percent-encoded. `None` is a plain 404.
    fn document(&self, reader: &Reader<'_>, path: &str, query: &str) -> Option<Document>;
    /// `Err` is the text of a 503.
    fn readiness(&self) -> Result<(), String>;
}
