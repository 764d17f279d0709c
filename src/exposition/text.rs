//! Written text, in blocks that outlast a refresh if none of their lines changes.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::gzip::Deflated;
use crate::model::privacy::PrivateData;

#[derive(Default)]
pub struct Text {
    pub blocks: Vec<Arc<Block>>,
    /// The families that were cut, each with the number of series that it lost.
    pub omitted: Vec<(String, u64)>,
}

/// Whole families and labels' values, each with what hides it. A family comes before its values.
pub(super) type PrivateSpans = Vec<(Range<usize>, PrivateData)>;

/// Some whole lines, compressed at most once however many pages and scrapes they are part of.
#[derive(Default)]
pub struct Block {
    pub(super) text: Arc<Vec<u8>>,
    pub(super) private: PrivateSpans,
    /// What was last hidden from a reader, and what that left.
    public: Mutex<Option<(PrivateData, Arc<Block>)>>,
    pub(super) deflated: OnceLock<Deflated>,
}

impl Block {
    pub(super) fn new(text: Vec<u8>, private: PrivateSpans) -> Self {
        Self {
            text: Arc::new(text),
            private,
            ..Self::default()
        }
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// All readers from whom the same is hidden share one copy.
    pub fn without(self: &Arc<Self>, hidden: PrivateData) -> Arc<Self> {
        let spans = (self.private.iter()).filter(|(_, kinds)| kinds.intersects(hidden));
        if hidden.is_empty() || spans.clone().next().is_none() {
            return Arc::clone(self);
        }
        let mut public = self.public.lock().unwrap_or_else(PoisonError::into_inner);
        public.take_if(|(kinds, _)| *kinds != hidden);
        let (_, block) = public.get_or_insert_with(|| {
            let (mut shown, mut done) = (Vec::new(), 0);
            for (span, _) in spans {
                if span.start >= done {
                    shown.extend_from_slice(&self.text[done..span.start]);
                    done = span.end;
                }
            }
            shown.extend_from_slice(&self.text[done..]);
            shown.shrink_to_fit();
            (hidden, Arc::new(Self::new(shown, PrivateSpans::new())))
        });
        Arc::clone(block)
    }
}
