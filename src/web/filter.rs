//! A list's address: its filters and its page. Every count links to the filter that it counted.

use std::ops::Range;

use super::link::Link;
use super::scene::Refusal;
use crate::web::explain::words;

const ROWS_PER_PAGE: usize = 200;

#[derive(Clone, Debug)]
pub struct Filter {
    list: &'static str,
    keys: &'static [&'static str],
    terms: Vec<(&'static str, String)>,
    /// The first is 1.
    page: usize,
}

/// Where one page lies in its list.
#[derive(Debug, Default)]
pub struct Paging {
    pub rows: Range<usize>,
    pub next_number: Option<usize>,
    pub previous: Option<Link>,
    pub next: Option<Link>,
}

impl Filter {
    pub const JOBS: Self = Self::of(
        "jobs",
        &[
            "state",
            "cause",
            "reason",
            "partition",
            "user",
            "account",
            "under",
            "node",
            "id",
            "q",
        ],
    );
    pub const NODES: Self = Self::of("nodes", &["health", "partition", "reason", "q"]);

    const fn of(list: &'static str, keys: &'static [&'static str]) -> Self {
        Self {
            list,
            keys,
            terms: Vec::new(),
            page: 1,
        }
    }

    /// Adds a URL's query. An empty value, as a form sends it, sets no filter.
    pub fn parse(mut self, query: &str) -> Result<Self, Refusal> {
        for (key, value) in form_urlencoded::parse(query.as_bytes()) {
            let value = value.trim();
            let refuse = |problem: String| Err(Refusal::BadRequest(problem));
            match self.keys.iter().find(|known| **known == key) {
                _ if value.is_empty() => {}
                Some(key) if self.get(key).is_some() => {
                    return refuse(format!(
                        "`{key}` is given twice. Separate its values by commas."
                    ));
                }
                Some(key) => self = self.with(key, value),
                None if key == "page" => match value.parse() {
                    Ok(page @ 1..) => self.page = page,
                    _ => {
                        return refuse(format!(
                            "`page` is a number from 1, not “{}”.",
                            words::quoted(value)
                        ));
                    }
                },
                None => {
                    let (key, keys) = (words::quoted(&key), self.keys.join(", "));
                    return refuse(format!(
                        "There is no filter “{key}”. These are the filters: {keys}."
                    ));
                }
            }
        }
        Ok(self)
    }

    /// The first page, with this value for `key`.
    pub fn with(&self, key: &'static str, value: &str) -> Self {
        debug_assert!(self.keys.contains(&key));
        let mut filter = self.clone();
        filter.terms.retain(|(other, _)| *other != key);
        filter.page = 1;
        filter.terms.push((key, value.to_owned()));
        filter
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        let term = self.terms.iter().find(|(known, _)| *known == key);
        term.map(|(_, value)| value.as_str())
    }

    pub fn terms(&self) -> &[(&'static str, String)] {
        &self.terms
    }

    /// The values of `key`, which commas separate. `None` if it is not filtered by.
    pub fn values(&self, key: &str) -> Option<Vec<&str>> {
        let values = self.get(key)?.split(',').map(str::trim);
        Some(values.filter(|value| !value.is_empty()).collect())
    }

    /// The same, where each must be one of the `known` words, in any case.
    pub fn choices<'a>(
        &self,
        key: &str,
        known: &[&'a str],
    ) -> Result<Option<Vec<&'a str>>, Refusal> {
        let choice = |value: &str| {
            let word = value.replace(['-', ' '], "_");
            let found = known.iter().find(|known| known.eq_ignore_ascii_case(&word));
            found.copied().ok_or_else(|| {
                let (value, known) = (words::quoted(value), known.join(", "));
                Refusal::BadRequest(format!("There is no {key} “{value}”. It can be: {known}."))
            })
        };
        (self
            .values(key)
            .map(|values| values.into_iter().map(choice).collect()))
        .transpose()
    }

    /// From the site's root.
    pub fn path(&self) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(&self.terms);
        if self.page > 1 {
            query.append_pair("page", &self.page.to_string());
        }
        match query.finish() {
            query if query.is_empty() => self.list.to_owned(),
            query => format!("{}?{query}", self.list),
        }
    }

    pub fn link(&self, text: impl Into<String>) -> Link {
        Link::to_list(text.into(), self.path())
    }

    pub fn paging(&self, count: usize) -> Paging {
        let end = |page: usize| page.saturating_mul(ROWS_PER_PAGE).min(count);
        let link = |page, text| {
            Self {
                page,
                ..self.clone()
            }
            .link(text)
        };
        let next_number = (end(self.page) < count).then(|| self.page + 1);
        let last = count.div_ceil(ROWS_PER_PAGE).max(1);
        Paging {
            rows: end(self.page - 1)..end(self.page),
            next_number,
            previous: (self.page > 1).then(|| link(last.min(self.page - 1), "Previous page")),
            next: next_number.map(|page| link(page, "Next page")),
        }
    }
}

/// Looks for typed text within names, whatever their case.
pub struct Needle(String);

impl Needle {
    pub fn new(text: &str) -> Self {
        Self(text.to_lowercase())
    }

    pub fn is_in(&self, text: &str) -> bool {
        match text.chars().any(char::is_uppercase) {
            true => text.to_lowercase().contains(&self.0),
            false => text.contains(&self.0),
        }
    }

    pub fn is(&self, word: &str) -> bool {
        !word.is_empty() && self.0.eq_ignore_ascii_case(word)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn following_the_next_links_gives_each_row_once_with_the_same_filter(
            count in 0..1000_usize,
            text in r"[a-z&=%+#é\[]{1,8}",
        ) {
            let (mut filter, mut rows) = (Some(Filter::JOBS.with("q", &text)), Vec::new());
            while let Some(current) = filter {
                prop_assert_eq!(current.get("q"), Some(text.as_str()));
                let paging = current.paging(count);
                rows.extend(paging.rows);
                let path = paging.next.and_then(|link| link.path);
                filter = path.map(|path| Filter::JOBS.parse(&path["jobs?".len()..]).unwrap());
            }
            prop_assert_eq!(rows, Vec::from_iter(0..count));
        }
    }
}
