//! One condition on a window's rows, tested once per distinct value where that is cheaper.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, UInt32Array, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{Schema, SchemaRef};
use datafusion_common::Result;
use datafusion_common::cast::as_boolean_array;
use datafusion_common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion_physical_expr::utils::collect_columns;
use datafusion_physical_expr::{PhysicalExpr, expressions};

use super::window::{Column, Dictionary, Selection};

/// A condition, ready to be evaluated on only the columns that it reads.
pub struct Predicate {
    /// The table's columns that it reads, in ascending order.
    pub columns: Vec<usize>,
    /// Those columns alone, each named by its place in the table.
    pub schema: SchemaRef,
    /// Over `schema`.
    pub expr: Arc<dyn PhysicalExpr>,
    /// Whether it may give another answer for the same row, as with `rand()`.
    pub is_volatile: bool,
    known: Option<Verdicts>,
}

/// The outcome for each value of a dictionary, and then for null.
struct Verdicts {
    dictionary: Arc<Dictionary>,
    /// `None` if some value raises an error, which counts only if a row gets this far with it.
    passes: Option<Vec<bool>>,
}

/// The places in the table of the columns that a projection or a condition reads, each once.
pub fn columns_read<'a>(
    projection: &[usize],
    conditions: impl IntoIterator<Item = &'a Arc<dyn PhysicalExpr>>,
) -> Vec<usize> {
    let read = conditions.into_iter().flat_map(collect_columns).map(|column| column.index());
    let mut columns: Vec<_> = read.chain(projection.iter().copied()).collect();
    columns.sort_unstable();
    columns.dedup();
    columns
}

impl Predicate {
    /// From an expression that names the columns of `table` by index.
    pub fn new(expr: &Arc<dyn PhysicalExpr>, table: &Schema) -> Result<Self> {
        let columns = columns_read(&[], [expr]);
        let fields = table.project(&columns)?.fields;
        let named = fields.iter().zip(&columns);
        let named = named.map(|(field, index)| field.as_ref().clone().with_name(index.to_string()));
        let schema = Arc::new(Schema::new(named.collect::<Vec<_>>()));
        let rebind = |node: Arc<dyn PhysicalExpr>| {
            let Some(column) = node.downcast_ref::<expressions::Column>() else {
                return Ok(Transformed::no(node));
            };
            Ok(Transformed::yes(expressions::col(&column.index().to_string(), &schema)?))
        };
        let expr = Arc::clone(expr).transform(rebind).data()?;
        let is_volatile = expr.exists(|node| Ok(node.is_volatile_node()))?;
        Ok(Self { columns, schema, expr, is_volatile, known: None })
    }

    /// Which of `rows` rows it is true for.
    pub fn evaluate(&self, values: Vec<ArrayRef>, rows: usize) -> Result<BooleanBuffer> {
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let batch = RecordBatch::try_new_with_options(Arc::clone(&self.schema), values, &options)?;
        let outcome = self.expr.evaluate(&batch)?.into_array(rows)?;
        let outcome = as_boolean_array(&outcome)?;
        Ok(match outcome.nulls() {
            Some(nulls) => outcome.values() & nulls.inner(),
            None => outcome.values().clone(),
        })
    }

    /// Narrows a selection of a window of `window_rows` rows. `inputs` are its columns.
    pub fn select(
        &mut self,
        inputs: &[Column],
        selection: &Selection,
        window_rows: usize,
    ) -> Result<Selection> {
        let count = selection.as_ref().map_or(window_rows, Array::len);
        let kept = if let [Column::Coded { dictionary, keys }] = inputs
            && let Some(passes) = self.verdicts(dictionary, count as f64 / window_rows as f64)
        {
            let keys = keys.values().as_ref();
            match selection {
                None => keep(count, (0..).zip(keys).map(|(row, &key)| (row, passes[key as usize]))),
                Some(rows) => {
                    let verdict = |&row: &u32| (row, passes[keys[row as usize] as usize]);
                    keep(count, rows.values().iter().map(verdict))
                }
            }
        } else {
            let values = inputs.iter().map(|input| input.values(selection));
            let passes = self.evaluate(values.collect::<Result<_>>()?, count)?;
            let mut kept = Vec::with_capacity(passes.count_set_bits());
            match selection {
                None => kept.extend(passes.set_indices_u32()),
                Some(rows) => kept.extend(passes.set_indices().map(|at| rows.value(at))),
            }
            kept
        };
        Ok((kept.len() < window_rows).then(|| UInt32Array::from(kept)))
    }

    /// The verdicts on a dictionary, if it is small beside the `share` of its rows that get here.
    fn verdicts(&mut self, dictionary: &Arc<Dictionary>, share: f64) -> Option<&[bool]> {
        if !self.known.as_ref().is_some_and(|known| Arc::ptr_eq(&known.dictionary, dictionary)) {
            let pays = (2 * dictionary.values.len()) as f64 <= dictionary.rows as f64 * share;
            if !pays || self.is_volatile {
                return None;
            }
            let passes = self.judge(&dictionary.values).ok();
            self.known = Some(Verdicts { dictionary: Arc::clone(dictionary), passes });
        }
        self.known.as_ref()?.passes.as_deref()
    }

    fn judge(&self, values: &ArrayRef) -> Result<Vec<bool>> {
        let of_values = self.evaluate(vec![Arc::clone(values)], values.len())?;
        let of_null = self.evaluate(vec![new_null_array(values.data_type(), 1)], 1)?;
        Ok(of_values.iter().chain(&of_null).collect())
    }
}

/// The rows that pass, found without a branch that depends on the data.
fn keep(count: usize, rows: impl Iterator<Item = (u32, bool)>) -> Vec<u32> {
    let mut kept = vec![0; count];
    let mut length = 0;
    for (row, passes) in rows {
        kept[length] = row;
        length += usize::from(passes);
    }
    kept.truncate(length);
    kept
}
