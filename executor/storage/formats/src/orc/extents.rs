//! The bytes that some columns of some stripes take, so that they can be fetched ahead.

use std::sync::Arc;

use firesteel_storage::files::OpenFile;
use firesteel_storage::files::ahead::{Extent, Need};

use super::Decoded;
use super::tail::{StripeInfo, Tail};

/// Starts fetching the streams of the top-level `columns`. A stripe's offset names its group.
pub fn expect(
    file: &Arc<OpenFile>,
    tail: &Tail,
    stripes: &[StripeInfo],
    columns: &[u32],
) -> Decoded<()> {
    if file.listed.location.bucket().is_none() {
        return Ok(());
    }
    let footer = |stripe: &StripeInfo| {
        let start =
            stripe.offset.saturating_add(stripe.index_bytes).saturating_add(stripe.data_bytes);
        let range = start..start.saturating_add(stripe.footer_bytes);
        Extent { group: stripe.offset, range, need: Need::Always }
    };
    file.expect(stripes.iter().map(footer).collect());
    let (mut is_read, mut pending) = (vec![false; tail.types().len()], columns.to_vec());
    while let Some(column) = pending.pop() {
        is_read[column as usize] = true;
        pending.extend(&tail.types()[column as usize].children);
    }
    for stripe in stripes {
        let (streams, mut end) = (tail.stripe_footer(file, stripe)?.streams, stripe.offset);
        let ranges = streams.iter().filter_map(|stream| {
            let start = end;
            end = start.saturating_add(stream.bytes);
            is_read.get(stream.column as usize)?.then_some((start..end, Need::Always))
        });
        file.expect(Extent::of_group(stripe.offset, ranges));
    }
    Ok(())
}
