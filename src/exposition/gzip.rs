//! Joins blocks into a page, plain or as one gzip stream.

use std::io::Write;
use std::sync::Arc;

use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};

use super::Block;

/// A page in pieces, which are written in order and never copied or joined.
pub type Parts = Vec<Arc<Vec<u8>>>;

/// Past this level a page shrinks by a sixth more, for three times the CPU.
const LEVEL: Compression = Compression::new(2);
/// Deflate, no flags, no time, made on Unix.
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3];
const EMPTY_FINAL_BLOCK: [u8; 2] = [3, 0];

/// Whole deflate blocks, none of them final, so that others can follow them.
pub(super) struct Deflated {
    bytes: Arc<Vec<u8>>,
    checksum: Crc,
}

impl Deflated {
    fn new(text: &[u8], bytes: Vec<u8>) -> Self {
        let mut checksum = Crc::new();
        checksum.update(text);
        Self {
            bytes: Arc::new(bytes),
            checksum,
        }
    }
}

impl Block {
    /// A few lines that are not worth starting a compressor for, and so are stored as they are.
    pub fn for_one_scrape(text: Vec<u8>) -> Arc<Self> {
        let block = Self::new(text, Vec::new());
        if let Ok(length) = u16::try_from(block.text.len()) {
            let (length, check) = (length.to_le_bytes(), (!length).to_le_bytes());
            let stored = [&[0], &length[..], &check, block.text()].concat();
            (block.deflated).get_or_init(|| Deflated::new(block.text(), stored));
        }
        Arc::new(block)
    }
}

fn deflate(encoder: &mut DeflateEncoder<Vec<u8>>, text: &[u8]) -> Deflated {
    encoder
        .reset(Vec::new())
        .and_then(|_| encoder.write_all(text))
        .and_then(|()| encoder.flush())
        .expect("writing to memory cannot fail");
    Deflated::new(text, encoder.get_ref().clone())
}

/// One gzip member, not one for each block: some clients stop after the first.
pub fn join(blocks: impl IntoIterator<Item = Arc<Block>>, gzip: bool) -> Parts {
    let blocks = blocks.into_iter().filter(|block| !block.text.is_empty());
    if !gzip {
        return blocks.map(|block| Arc::clone(&block.text)).collect();
    }
    let mut parts = vec![Arc::new(GZIP_HEADER.to_vec())];
    let (mut whole, mut encoder) = (Crc::new(), None);
    for block in blocks {
        let deflated = block.deflated.get_or_init(|| {
            let new = || DeflateEncoder::new(Vec::new(), LEVEL);
            deflate(encoder.get_or_insert_with(new), block.text())
        });
        parts.push(Arc::clone(&deflated.bytes));
        whole.combine(&deflated.checksum);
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
        let block = Arc::new(Block::new(noise.collect(), Vec::new()));
        let [first, second] = [(); 2].map(|()| join([Arc::clone(&block)], true));
        assert!(Arc::ptr_eq(&first[1], &second[1]));
        assert!(gunzip(&second) == block.text());
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_blocks_make_one_gzip_stream(texts in prop::collection::vec("[ab\n]{0,200}", 0..4)) {
            let make = |text: &String| match text.len() % 2 {
                0 => Arc::new(Block::new(text.clone().into(), Vec::new())),
                _ => Block::for_one_scrape(text.clone().into()),
            };
            prop_assert_eq!(gunzip(&join(texts.iter().map(make), true)), texts.concat().into_bytes());
        }
    }
}
