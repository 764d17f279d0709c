//! Names that lead to a page. In JSON they are plain strings.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

use super::filter::Filter;
use super::routes::MOST_TYPED_BYTES;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
/// One line on a phone.
const MOST_HOST_CHARACTERS: usize = 32;

#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Link {
    pub text: String,
    /// From the site's root, without a leading slash, so that it holds under a proxy's path.
    #[serde(skip)]
    pub path: Option<String>,
}

impl Link {
    fn to(prefix: &str, name: &str, text: &str) -> Self {
        Self {
            text: text.to_owned(),
            path: Some(format!("{prefix}{}", utf8_percent_encode(name, RESERVED))),
        }
    }

    pub fn nowhere(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            path: None,
        }
    }

    pub fn job(id: &str) -> Self {
        // An array's pending tasks change, but its own id always finds them.
        Self::to("jobs/", id.split("_[").next().unwrap_or(id), id)
    }

    pub fn node(name: &str) -> Self {
        Self::to("nodes/", name, name)
    }

    /// A host list.
    pub fn nodes(list: &str) -> Self {
        if !list.contains(['[', ',']) {
            return Self::node(list);
        }
        Filter::NODES.with("q", list).link(list)
    }

    /// It leads nowhere if a request could not hold it.
    pub fn to_list(text: String, path: String) -> Self {
        let path = Some(path).filter(|path| path.len() <= MOST_TYPED_BYTES);
        Self { text, path }
    }

    /// The form, filled in.
    pub fn dry_run(text: &str, user: impl AsRef<str>, args: impl AsRef<str>) -> Self {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs([("args", args.as_ref()), ("user", user.as_ref())]);
        Self::to_list(text.to_owned(), format!("try?{}", query.finish()))
    }

    pub fn account(name: &str) -> Self {
        Self::to("accounts/", name, name)
    }

    pub fn partition(name: &str) -> Self {
        Self::to("partitions/", name, name)
    }

    pub fn user(name: &str) -> Self {
        Self::to("users/", name, name)
    }

    /// The same link with the start of its host list, which ends at a comma where there is one.
    pub fn shortened(&self) -> Self {
        let Some((end, _)) = self.text.char_indices().nth(MOST_HOST_CHARACTERS) else {
            return self.clone();
        };
        let end = self.text[..end].rfind(',').map_or(end, |comma| comma + 1);
        Self {
            text: format!("{}…", &self.text[..end]),
            path: self.path.clone(),
        }
    }

    /// The same text, which leads nowhere unless its page `exists`.
    pub fn when(self, exists: bool) -> Self {
        Self {
            path: self.path.filter(|_| exists),
            ..self
        }
    }
}
