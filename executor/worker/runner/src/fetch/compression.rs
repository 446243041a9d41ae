//! Compresses the pages that cross a network, if they shrink enough to repay the time.

use firesteel_protocol::data::Page;
use lz4_flex::block;

use crate::store::MAX_PAGE_BYTES;

/// A smaller page costs its round trip, whatever its size.
const MIN_BYTES: usize = 64 << 10;
/// So many evenly spaced samples, of so many bytes each, tell how well a page compresses.
const SAMPLES: usize = 8;
const SAMPLE_BYTES: usize = 2 << 10;

/// Compresses the page's data if samples of it shrink to less than half.
pub fn compress(page: &mut Page) {
    if page.data.len() < MIN_BYTES {
        return;
    }
    let parts = page.data.chunks_exact(page.data.len() / SAMPLES);
    let samples = parts.map(|part| &part[..SAMPLE_BYTES]).collect::<Vec<_>>().concat();
    if 2 * block::compress(&samples).len() < samples.len() {
        page.uncompressed_bytes = page.data.len() as u32;
        page.data = block::compress(&page.data).into();
    }
}

/// The reverse of [`compress`].
pub fn decompress(page: &mut Page) -> Result<(), String> {
    let length = std::mem::take(&mut page.uncompressed_bytes).min(MAX_PAGE_BYTES);
    if length > 0 {
        let data = block::decompress(&page.data, length as usize);
        page.data = data.map_err(|cause| format!("a page is damaged: {cause}"))?.into();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent_bytes(data: Vec<u8>) -> usize {
        let original = Page { data: data.into(), ..Page::default() };
        let mut page = original.clone();
        compress(&mut page);
        let sent = page.data.len();
        decompress(&mut page).unwrap();
        assert!(page == original);
        sent
    }

    #[test]
    fn only_large_pages_that_shrink_are_compressed() {
        let few_values = (0..50_000_u64).flat_map(|n| (n % 7).to_le_bytes());
        assert!(sent_bytes(few_values.collect()) < 40_000);
        let noise = (0..100_000_u32).flat_map(|n| crc32fast::hash(&n.to_le_bytes()).to_le_bytes());
        assert_eq!(sent_bytes(noise.collect()), 400_000);
        assert_eq!(sent_bytes(vec![0; 1000]), 1000);
    }

    #[test]
    fn a_damaged_page_is_an_error() {
        let mut page =
            Page { data: vec![255; 9].into(), uncompressed_bytes: 99, ..Page::default() };
        assert!(decompress(&mut page).unwrap_err().contains("damaged"));
    }
}
