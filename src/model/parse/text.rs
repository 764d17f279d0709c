//! Slurm's bytes as label text.

use std::borrow::Cow;

use foldhash::HashMap;

pub const MAX_LABEL_BYTES: usize = 256;

/// The label value that stands for all names beyond a bound.
pub const OTHER: &str = "(other)";

/// Replaces invalid UTF-8, and cuts at [`MAX_LABEL_BYTES`] between two characters.
pub fn label(bytes: &[u8]) -> Cow<'_, str> {
    let cut = |text: &str| {
        (0..=text.len().min(MAX_LABEL_BYTES))
            .rfind(|&end| text.is_char_boundary(end))
            .unwrap_or(0)
    };
    match lossy(bytes) {
        Cow::Borrowed(text) => Cow::Borrowed(&text[..cut(text)]),
        Cow::Owned(mut text) => {
            text.truncate(cut(&text));
            Cow::Owned(text)
        }
    }
}

/// [`String::from_utf8_lossy`], with a faster path for valid text.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// The value of `name` in a list of Slurm's options, such as `defer,bf_window=60`; empty if it has none.
pub fn option(list: &[u8], name: &str) -> Option<String> {
    lossy(list).split(',').find_map(|item| {
        let (key, value) = item.split_once('=').unwrap_or((item, ""));
        key.trim()
            .eq_ignore_ascii_case(name)
            .then(|| value.trim().to_owned())
    })
}

/// Numbers distinct names. Names that become equal as labels get one number, and so one series.
#[derive(Default)]
pub struct Interner<'a> {
    by_bytes: HashMap<&'a [u8], u32>,
    by_label: HashMap<String, u32>,
    names: Vec<String>,
}

impl<'a> Interner<'a> {
    /// Each of `names` keeps its place as its number.
    pub fn knowing(names: &[String]) -> Self {
        Self {
            by_bytes: HashMap::default(),
            by_label: names.iter().cloned().zip(0..).collect(),
            names: names.to_vec(),
        }
    }

    pub fn intern(&mut self, bytes: &'a [u8]) -> u32 {
        *self.by_bytes.entry(bytes).or_insert_with(|| {
            *self
                .by_label
                .entry(label(bytes).into_owned())
                .or_insert_with_key(|name| {
                    self.names.push(name.clone());
                    self.names.len() as u32 - 1
                })
        })
    }

    /// Once there are `most` names, each new one gets the number of [`OTHER`].
    pub fn intern_within(&mut self, bytes: &'a [u8], most: usize) -> u32 {
        let has_place = self.names.len() < most || self.by_label.contains_key(&*label(bytes));
        self.intern(if has_place { bytes } else { OTHER.as_bytes() })
    }

    pub fn into_names(self) -> Vec<String> {
        self.names
    }
}

/// Whether a list of GRES or licences is far longer than any real one, and so is not worth reading.
pub fn is_overlong(list: &str) -> bool {
    const MAX_BYTES: usize = 16 * 1024;
    const MAX_ITEMS: usize = 256;
    list.len() > MAX_BYTES
        || split_outside_brackets(list, |c| ",;|".contains(c))
            .nth(MAX_ITEMS)
            .is_some()
}

/// Splits at each `separator` that is outside round and square brackets.
pub fn split_outside_brackets(
    text: &str,
    separators: impl Fn(char) -> bool,
) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    text.split(move |c| {
        match c {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && separators(c)
    })
    .filter(|item| !item.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn names_that_differ_only_in_invalid_bytes_share_a_number() {
        let mut interner = Interner::default();
        let numbers = [&b"a\xfe"[..], b"b", b"a\xff"].map(|name| interner.intern(name));
        assert_eq!(numbers, [0, 1, 0]);
        assert_eq!(interner.into_names(), ["a\u{fffd}", "b"]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn names_beyond_the_bound_share_one_number(names in prop::collection::vec("[a-f]", 0..20)) {
            let mut interner = Interner::default();
            let numbers = Vec::from_iter(names.iter().map(|name| interner.intern_within(name.as_bytes(), 3)));
            let kept = interner.into_names();
            prop_assert!(kept.len() <= 4);
            for (name, number) in names.iter().zip(numbers) {
                let expected = if kept.contains(name) { name } else { OTHER };
                prop_assert_eq!(&kept[number as usize], expected);
            }
        }

        #[test]
        fn a_label_is_the_longest_prefix_that_fits(bytes in prop::collection::vec(any::<u8>(), 0..400)) {
            let whole = String::from_utf8_lossy(&bytes);
            let cut = label(&bytes);
            prop_assert!(cut.len() <= MAX_LABEL_BYTES && whole.starts_with(&*cut));
            if let Some(next) = whole[cut.len()..].chars().next() {
                prop_assert!(cut.len() + next.len_utf8() > MAX_LABEL_BYTES);
            }
        }
    }
}
