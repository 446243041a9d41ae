//! Drops rows that cannot be among the first few of their group, before they are shuffled and sorted.

use std::collections::BinaryHeap;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::Schema;
use arrow::row::RowConverter;
use datafusion_common::Result;
use datafusion_execution::SendableRecordBatchStream;
use datafusion_physical_plan::aggregates::group_values::{GroupValues, new_group_values};
use datafusion_physical_plan::aggregates::order::GroupClustering;
use firesteel_stage::{Batches, Contenders, SortKey};
use futures::StreamExt;

/// With more keys in hand than this, groups are too many for rows to be dropped.
const MAX_HELD_BYTES: usize = 16 << 20;
const KEY_OVERHEAD: usize = 32;

struct TopKeys {
    contenders: Contenders,
    groups: Option<Box<dyn GroupValues>>,
    converter: RowConverter,
    /// The least keys of each group so far.
    least: Vec<BinaryHeap<Vec<u8>>>,
    bytes: usize,
}

pub(super) fn batches(
    contenders: &Contenders,
    input: SendableRecordBatchStream,
) -> Result<Batches> {
    let schema = input.schema();
    let fields = contenders.group.iter().map(|column| schema.field(*column as usize).clone());
    let group = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    let groups =
        (!contenders.group.is_empty()).then(|| new_group_values(group, &GroupClustering::None));
    let mut top_keys = Some(TopKeys {
        contenders: contenders.clone(),
        groups: groups.transpose()?,
        converter: SortKey::converter(&contenders.order, &schema)?,
        least: Vec::new(),
        bytes: 0,
    });
    let thin = move |batch: Result<RecordBatch>| {
        top_keys.take_if(|top_keys| top_keys.size() > MAX_HELD_BYTES);
        match &mut top_keys {
            Some(top_keys) => top_keys.thin(&batch?),
            None => batch,
        }
    };
    Ok(input.map(thin).boxed())
}

impl TopKeys {
    fn size(&self) -> usize {
        self.bytes + self.groups.as_ref().map_or(0, |groups| groups.size())
    }

    fn thin(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        let Contenders { group, order, places } = &self.contenders;
        let column = |index: u32| -> ArrayRef { batch.column(index as usize).clone() };
        let mut groups = vec![0; batch.num_rows()];
        if let Some(known) = &mut self.groups {
            known.intern(&group.iter().copied().map(column).collect::<Vec<_>>(), &mut groups)?;
        }
        self.least.resize(self.groups.as_ref().map_or(1, |known| known.len()), BinaryHeap::new());
        let keys: Vec<_> = order.iter().map(|key| column(key.column)).collect();
        let keys = self.converter.convert_columns(&keys)?;
        let contends = groups.iter().zip(&keys).map(|(group, key)| {
            let (least, key) = (&mut self.least[*group], key.data());
            if (least.len() as u64) < *places {
                self.bytes += key.len() + KEY_OVERHEAD;
                least.push(key.to_vec());
                return true;
            }
            let last = least.peek_mut().filter(|last| key <= last.as_slice());
            last.map(|mut last| key.clone_into(&mut last)).is_some()
        });
        Ok(filter_record_batch(batch, &BooleanArray::new(contends.collect(), None))?)
    }
}
