//! What footers say of a column's values in each row group, and column indexes in each page.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, UInt64Array, new_null_array};
use arrow::compute::{cast, concat, nullif};
use arrow::datatypes::{DataType, Field, Int64Type};
use firesteel_functions::types;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::basic::{SortOrder, Type as Physical};
use parquet::errors::Result;
use parquet::file::metadata::page_index::PageIndexProvider;

use super::footer::Footer;
use super::options::ReadOptions;
use crate::calendar::{Calendar, FIRST_SHARED_DATE, FIRST_SHARED_INSTANT};
use crate::conform::{Times, conform};
use firesteel_storage::scan::pruning::Knowledge;

/// For the row groups of all the files, in order.
pub fn knowledge(footers: &[Arc<Footer>], field: &Field, options: &ReadOptions) -> Knowledge {
    let joined = || -> Result<Knowledge> {
        let each = footers.iter().map(|footer| of_file(footer, field, options));
        let each = each.collect::<Result<Vec<_>>>()?;
        let join = |part: usize| {
            concat(&each.iter().map(|bounds| bounds[part].as_ref()).collect::<Vec<_>>())
        };
        Ok(Knowledge::Bounds { min: join(0)?, max: join(1)?, nulls: join(2)?.to_data().into() })
    };
    // Whatever spoils the statistics is reported when the column is read.
    joined().unwrap_or(Knowledge::Nothing)
}

fn of_file(footer: &Footer, field: &Field, options: &ReadOptions) -> Result<[ArrayRef; 3]> {
    let groups = footer.metadata.row_groups();
    bounds(footer, field, options, groups.len(), |column| {
        let nulls = column.row_group_null_counts(groups)?;
        Ok((column.row_group_mins(groups)?, column.row_group_maxes(groups)?, nulls))
    })
}

/// For the pages of the one column chunk whose column index `index` gives.
pub fn of_pages(
    footer: &Footer,
    field: &Field,
    options: &ReadOptions,
    index: &dyn PageIndexProvider,
) -> Result<Knowledge> {
    let pages = index.num_data_pages(0, 0).unwrap_or(0);
    let [min, max, nulls] = bounds(footer, field, options, pages, |column| {
        let nulls = column.data_page_null_counts(index, &[0])?;
        Ok((column.data_page_mins(index, &[0])?, column.data_page_maxes(index, &[0])?, nulls))
    })?;
    Ok(Knowledge::Bounds { min, max, nulls: nulls.to_data().into() })
}

/// The least values, the greatest values and the counts of nulls of so many `parts`, as the table
/// has them. `read` gives them as they are stored.
fn bounds(
    footer: &Footer,
    field: &Field,
    options: &ReadOptions,
    parts: usize,
    read: impl Fn(&StatisticsConverter) -> Result<(ArrayRef, ArrayRef, UInt64Array)>,
) -> Result<[ArrayRef; 3]> {
    let unknown = |data_type| new_null_array(data_type, parts);
    let (bound, count) = (field.data_type(), &DataType::UInt64);
    let Some(place) =
        options.find(footer, field).ok().flatten().filter(|&place| has_true_bounds(footer, place))
    else {
        return Ok([unknown(bound), unknown(bound), unknown(count)]);
    };
    let schema = footer.metadata.file_metadata().schema_descr();
    let (leaf, stored) = (footer.leaves[place].start, &footer.fields[place]);
    let converter = StatisticsConverter::from_column_index(leaf, stored, schema)?
        .with_missing_null_counts_as_zero(false);
    let (min, max, nulls) = read(&converter)?;
    let convert = |values: ArrayRef| match bound {
        // A bound that is not UTF-8 says nothing of the strings that its row group is read as.
        &types::STRING if !values.data_type().is_null() => {
            cast(&cast(&values, &types::BINARY)?, bound)
        }
        _ => conform(&values, bound, &Times::default()),
    };
    let mut bounds = [convert(min)?, convert(max)?];
    if bound.is_temporal() && options.times(footer).calendar != Calendar::Gregorian {
        let ancient = may_be_rebased(&bounds[0])?;
        bounds = [nullif(&bounds[0], &ancient)?, nullif(&bounds[1], &ancient)?];
    }
    let [min, max] = bounds;
    Ok([min, max, Arc::new(nulls)])
}

/// Which row groups have these least values where rebasing moves values, and may reorder them.
fn may_be_rebased(least: &ArrayRef) -> Result<BooleanArray> {
    let is_date = *least.data_type() == DataType::Date32;
    let first_shared = if is_date { FIRST_SHARED_DATE.into() } else { FIRST_SHARED_INSTANT };
    let counts = cast(least, &DataType::Int64)?;
    let counts = counts.as_primitive::<Int64Type>().iter();
    Ok(counts.map(|count| Some(count.is_none_or(|count| count < first_shared))).collect())
}

/// Old writers compared every value, and each byte of a long one, as signed.
fn has_true_bounds(footer: &Footer, place: usize) -> bool {
    let leaf = footer.leaves[place].start;
    let holds = |chunk: &parquet::file::metadata::ColumnChunkMetaData| {
        let is_signed_word = chunk.column_descr().sort_order() == SortOrder::SIGNED
            && matches!(chunk.column_type(), Physical::INT32 | Physical::INT64);
        chunk.column_type() != Physical::INT96
            && (is_signed_word
                || chunk.statistics().is_none_or(|statistics| !statistics.is_min_max_deprecated()))
    };
    !footer.fields[place].data_type().is_nested()
        && footer.metadata.row_groups().iter().all(|group| holds(group.column(leaf)))
}
