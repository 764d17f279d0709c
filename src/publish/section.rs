//! A piece of the page, compressed at most once however many pages and scrapes it is part of.

use std::io::Write;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};

use crate::exposition::{Omitted, PrivateSpans, Text};
use crate::model::privacy::PrivateData;

/// A page in pieces, which are written in order and never copied or joined.
pub type Parts = Vec<Arc<Vec<u8>>>;

/// Past this level a page shrinks by a sixth more, for three times the CPU.
const LEVEL: Compression = Compression::new(2);
/// Deflate, no flags, no time, made on Unix.
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3];
const EMPTY_FINAL_BLOCK: [u8; 2] = [3, 0];

#[derive(Default)]
pub struct Section {
    text: Arc<Vec<u8>>,
    pub omitted: Omitted,
    private: PrivateSpans,
    /// What was last hidden from a reader, and what that left.
    public: Mutex<Option<(PrivateData, Arc<Section>)>>,
    /// Whole deflate blocks, none of them final, so that sections can follow each other.
    deflated: OnceLock<(Arc<Vec<u8>>, Crc)>,
}

impl Section {
    pub fn new(mut text: Vec<u8>) -> Self {
        text.shrink_to_fit();
        Self {
            text: Arc::new(text),
            ..Self::default()
        }
    }

    /// Text that comes out the same keeps its section, and so is not compressed again.
    pub fn replace(section: &mut Arc<Self>, text: Text) {
        if text.bytes != section.text() || text.omitted != section.omitted {
            *section = Arc::new(Self {
                omitted: text.omitted,
                private: text.private,
                ..Self::new(text.bytes)
            });
        }
    }

    /// All readers from whom the same is hidden share one copy.
    pub fn without(self: &Arc<Self>, hidden: PrivateData) -> Arc<Self> {
        if hidden.is_empty() || !self.private.any_is_in(hidden) {
            return Arc::clone(self);
        }
        let mut public = self.public.lock().unwrap_or_else(PoisonError::into_inner);
        public.take_if(|(kinds, _)| *kinds != hidden);
        let (_, section) = public.get_or_insert_with(|| {
            let shown = self.private.withhold(&self.text, hidden);
            (hidden, Arc::new(Self::new(shown)))
        });
        Arc::clone(section)
    }

    /// A few lines that are not worth starting a compressor for, and so become a stored block.
    pub fn for_one_scrape(text: Vec<u8>) -> Self {
        let section = Self::new(text);
        if let Ok(length) = u16::try_from(section.text.len()) {
            let block = [
                &[0],
                &length.to_le_bytes()[..],
                &(!length).to_le_bytes(),
                section.text(),
            ];
            section
                .deflated
                .get_or_init(|| (Arc::new(block.concat()), section.checksum()));
        }
        section
    }

    fn checksum(&self) -> Crc {
        let mut crc = Crc::new();
        crc.update(&self.text);
        crc
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn compress(&self) -> &(Arc<Vec<u8>>, Crc) {
        self.deflated.get_or_init(|| {
            let blocks = match self.text.is_empty() {
                true => Vec::new(),
                false => deflate(&self.text),
            };
            (Arc::new(blocks), self.checksum())
        })
    }
}

fn deflate(text: &[u8]) -> Vec<u8> {
    let mut encoder = DeflateEncoder::new(Vec::with_capacity(text.len() / 8), LEVEL);
    encoder
        .write_all(text)
        .and_then(|()| encoder.flush())
        .expect("writing to memory cannot fail");
    let mut blocks = std::mem::take(encoder.get_mut());
    blocks.shrink_to_fit();
    blocks
}

/// One gzip member, not one for each section: some clients stop after the first.
pub fn join<'a>(sections: impl Iterator<Item = &'a Section>, gzip: bool) -> Parts {
    let sections = sections.filter(|section| !section.text.is_empty());
    if !gzip {
        return sections.map(|section| Arc::clone(&section.text)).collect();
    }
    let mut parts = vec![Arc::new(GZIP_HEADER.to_vec())];
    let mut whole = Crc::new();
    for (blocks, crc) in sections.map(Section::compress) {
        parts.push(Arc::clone(blocks));
        whole.combine(crc);
    }
    let trailer = [
        &EMPTY_FINAL_BLOCK[..],
        &whole.sum().to_le_bytes(),
        &whole.amount().to_le_bytes(),
    ];
    parts.push(Arc::new(trailer.concat()));
    parts
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use proptest::prelude::*;

    use super::*;

    fn gunzip(parts: &Parts) -> Vec<u8> {
        let stream: Vec<u8> = parts.iter().flat_map(|part| part.iter().copied()).collect();
        let mut text = Vec::new();
        flate2::read::GzDecoder::new(&stream[..])
            .read_to_end(&mut text)
            .unwrap();
        text
    }

    #[test]
    fn a_second_scrape_gets_the_same_compressed_bytes() {
        let noise = (0..300_000_u32).map(|index| (index.wrapping_mul(index) >> 9) as u8);
        let section = Section::new(noise.collect());
        let [first, second] = [(); 2].map(|()| join([&section].into_iter(), true));
        assert!(Arc::ptr_eq(&first[1], &second[1]));
        assert!(gunzip(&second) == section.text());
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_sections_make_one_gzip_stream(texts in prop::collection::vec("[ab\n]{0,200}", 0..4)) {
            let make = |text: &String| [Section::new, Section::for_one_scrape][text.len() % 2](text.clone().into());
            let sections: Vec<Section> = texts.iter().map(make).collect();
            prop_assert_eq!(gunzip(&join(sections.iter(), true)), texts.concat().into_bytes());
        }
    }
}
