//! The reduce side of a shuffle: blocks become batches.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion_common::Result;
use firesteel_stage::{Batches, KeySet, KeySource, ReadShuffle, external};
use firesteel_worker::StageContext;
use futures::{StreamExt, TryStreamExt};

/// Fetches the rows of one of `read`'s partitions. `schema` is that of the columns that it reads.
pub(crate) fn read(
    read: &ReadShuffle,
    partition: usize,
    schema: SchemaRef,
    stage: &StageContext,
) -> Result<Batches> {
    let (decoder, range) = (read.decoder(schema)?, read.partitions[partition]);
    let blocks = stage.read(read.shuffle, range.maps(), range.reduces()).map_err(external);
    Ok(decoder.decode_all(blocks.boxed()))
}

/// Fetches all of the source's keys.
pub(crate) async fn read_keys(source: &KeySource, stage: &StageContext) -> Result<KeySet> {
    let batches = read(source.read(), 0, source.schema()?, stage)?;
    let keys = batches.map_ok(|batch| Arc::clone(batch.column(0)));
    KeySet::new(&keys.try_collect::<Vec<_>>().await?)
}
