//! Written text, which knows where its private data is.

use std::ops::Range;

use crate::model::privacy::PrivateData;

/// The families that were cut, each with the number of series that it lost.
pub type Omitted = Vec<(String, u64)>;

#[derive(Debug, Default, PartialEq)]
pub struct Text {
    pub bytes: Vec<u8>,
    pub omitted: Omitted,
    pub private: PrivateSpans,
}

/// Whole families and labels' values, each with what hides it. A family comes before its values.
#[derive(Debug, Default, PartialEq)]
pub struct PrivateSpans(pub(super) Vec<(Range<usize>, PrivateData)>);

impl PrivateSpans {
    pub fn any_is_in(&self, hidden: PrivateData) -> bool {
        self.0.iter().any(|(_, kinds)| kinds.intersects(hidden))
    }

    /// `text` without what is `hidden`.
    pub fn withhold(&self, text: &[u8], hidden: PrivateData) -> Vec<u8> {
        let (mut shown, mut done) = (Vec::new(), 0);
        for (span, _) in self.0.iter().filter(|(_, kinds)| kinds.intersects(hidden)) {
            if span.start >= done {
                shown.extend_from_slice(&text[done..span.start]);
                done = span.end;
            }
        }
        shown.extend_from_slice(&text[done..]);
        shown
    }
}
