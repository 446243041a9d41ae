//! Reads one page of blocks from a shuffle's files, for a peer or for a task here.

use firesteel_protocol::data::{Page, PageBlock, PageOutput, PageRequest, Unreadable};

use super::ShuffleFiles;

/// The most bytes of blocks in a page that crosses the network.
pub const MAX_PAGE_BYTES: u32 = 2 << 20;
/// What a block adds to a page besides its bytes.
const ENTRY_BYTES: u32 = 16;

/// What to do with a block that is larger than a page.
#[derive(Clone, Copy, PartialEq)]
pub enum LargeBlocks {
    Split,
    Whole,
}

/// Neighbouring blocks of one output, which one system call reads.
struct Run {
    map: u32,
    file: u32,
    offset: u64,
    length: usize,
}

pub fn read(
    files: Option<&ShuffleFiles>,
    request: &PageRequest,
    large: LargeBlocks,
) -> Result<Page, Unreadable> {
    let files = files.ok_or_else(|| missing(request.maps.first().copied().unwrap_or_default()))?;
    let mut runs = Vec::new();
    let mut page = lay_out(files, request, large, &mut runs)?;
    let mut data = vec![0; runs.iter().map(|run| run.length).sum()];
    let mut start = 0;
    for Run { map, file, offset, length } in runs {
        files.read(file, offset, &mut data[start..start + length]).map_err(|error| Unreadable {
            map,
            reason: format!("its file cannot be read: {error}"),
        })?;
        start += length;
    }
    page.data = data.into();
    Ok(page)
}

/// Chooses the blocks that fit, and fills in all of the page but their bytes.
fn lay_out(
    files: &ShuffleFiles,
    request: &PageRequest,
    large: LargeBlocks,
    runs: &mut Vec<Run>,
) -> Result<Page, Unreadable> {
    let mut page = Page::default();
    let mut room = request.max_bytes.clamp(1, MAX_PAGE_BYTES);
    let mut resume = request.resume;
    for &map in &request.maps {
        let output = files.output(request.generation, map).ok_or_else(|| missing(map))?;
        if resume.is_some_and(|resume| resume.attempt != output.attempt) {
            let reason = "another attempt replaced it while it was being read".into();
            return Err(Unreadable { map, reason });
        }
        let mut done = resume.take().unwrap_or_default();
        let wanted = output.blocks_of(&(request.first_reduce..request.end_reduce));
        let mut blocks = Vec::new();
        for block in wanted.iter().skip(done.blocks as usize) {
            let skipped = std::mem::take(&mut done.bytes).min(block.length);
            let rest = block.length - skipped;
            page.continued = rest > room && !runs.is_empty();
            if page.continued {
                break;
            }
            let taken = if large == LargeBlocks::Split { rest.min(room) } else { rest };
            room = room.saturating_sub(taken.saturating_add(ENTRY_BYTES));
            let offset = block.offset + u64::from(skipped);
            add_run(runs, Run { map, file: block.file, offset, length: taken as usize });
            let (reduce, length, checksum) = (block.reduce, block.length, block.checksum);
            blocks.push(PageBlock { reduce, length, checksum });
            page.continued = taken < rest;
            if page.continued {
                break;
            }
        }
        page.outputs.push(PageOutput { attempt: output.attempt, blocks });
        if page.continued {
            break;
        }
    }
    Ok(page)
}

fn add_run(runs: &mut Vec<Run>, next: Run) {
    match runs.last_mut() {
        Some(last)
            if (last.map, last.file) == (next.map, next.file)
                && last.offset + last.length as u64 == next.offset =>
        {
            last.length += next.length;
        }
        _ => runs.push(next),
    }
}

fn missing(map: u32) -> Unreadable {
    Unreadable { map, reason: "the executor does not hold it".into() }
}
