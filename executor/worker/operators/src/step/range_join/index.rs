//! Build rows, arranged so that those within a probe row's bounds are found without looking at the rest.

use std::ops::Range;
use std::slice;

use arrow::array::{Array, ArrayRef};
use arrow::row::{RowConverter, Rows, SortField};
use datafusion_common::Result;
use itertools::Itertools;

/// So many neighbours are sooner tested one by one than searched.
const LEAF_ROWS: usize = 16;

pub(super) struct Index {
    converters: [RowConverter; 2],
    keys: [Rows; 2],
    /// The rows that have both values, in the order of the first and of the second.
    sorted: [Vec<u32>; 2],
    /// For each row of `sorted[0]`, its place in `sorted[1]`.
    ranks: Vec<u32>,
    /// A binary tree over leaves of `ranks`, with the greatest below each node. The root is at 1.
    greatest: Vec<u32>,
}

/// The build rows that may match one probe row.
#[derive(Clone, Default)]
pub(super) struct Search {
    /// The places in the first order that are left to look at.
    places: Range<usize>,
    least_rank: u32,
}

fn has_both(values: &[ArrayRef; 2], row: usize) -> bool {
    values.iter().all(|column| column.is_valid(row))
}

impl Index {
    /// Takes the two values of each build row.
    pub(super) fn new(values: &[ArrayRef; 2]) -> Result<Self> {
        let [first, second] = values
            .each_ref()
            .map(|column| RowConverter::new(vec![SortField::new(column.data_type().clone())]));
        let converters = [first?, second?];
        let keys = convert(&converters, values)?;
        let rows = (0..values[0].len() as u32).filter(|row| has_both(values, *row as usize));
        let sorted = keys
            .each_ref()
            .map(|keys| rows.clone().sorted_by_key(|row| keys.row(*row as usize)).collect_vec());
        let mut rank_of = vec![0; values[0].len()];
        (0..).zip(&sorted[1]).for_each(|(rank, row)| rank_of[*row as usize] = rank);
        let ranks = sorted[0].iter().map(|row| rank_of[*row as usize]).collect_vec();

        let leaves = ranks.len().div_ceil(LEAF_ROWS).next_power_of_two();
        let mut greatest = vec![0; 2 * leaves];
        for (node, leaf) in greatest[leaves..].iter_mut().zip(ranks.chunks(LEAF_ROWS)) {
            *node = leaf.iter().copied().max().unwrap_or(0);
        }
        (1..leaves)
            .rev()
            .for_each(|node| greatest[node] = greatest[2 * node].max(greatest[2 * node + 1]));
        Ok(Self { converters, keys, sorted, ranks, greatest })
    }

    /// A search for each probe row, from its two values.
    pub(super) fn searches(&self, values: &[ArrayRef; 2]) -> Result<Vec<Search>> {
        let bounds = convert(&self.converters, values)?;
        let search = |probe: usize| {
            let order = |which: usize, row: &u32| {
                self.keys[which].row(*row as usize).cmp(&bounds[which].row(probe))
            };
            let end = self.sorted[0].partition_point(|row| order(0, row).is_le());
            let least_rank = self.sorted[1].partition_point(|row| order(1, row).is_lt()) as u32;
            Search { places: 0..if has_both(values, probe) { end } else { 0 }, least_rank }
        };
        Ok((0..values[0].len()).map(search).collect())
    }

    /// The next build row within the bounds.
    pub(super) fn next(&self, Search { places, least_rank }: &mut Search) -> Option<u32> {
        while places.start < places.end {
            if places.start % LEAF_ROWS == 0 {
                places.start = self.next_leaf(places.start / LEAF_ROWS, *least_rank)? * LEAF_ROWS;
            }
            let place = places.next()?;
            if self.ranks[place] >= *least_rank {
                return Some(self.sorted[0][place]);
            }
        }
        None
    }

    /// The first leaf from this one on that has such a rank.
    fn next_leaf(&self, leaf: usize, least_rank: u32) -> Option<usize> {
        let leaves = self.greatest.len() / 2;
        let mut node = leaves + leaf;
        while self.greatest[node] < least_rank {
            // The highest node that starts where this one ends.
            node = (node + 1) >> (node + 1).trailing_zeros();
            if node == 1 {
                return None;
            }
        }
        while node < leaves {
            node = 2 * node + usize::from(self.greatest[2 * node] < least_rank);
        }
        Some(node - leaves)
    }
}

fn convert(converters: &[RowConverter; 2], values: &[ArrayRef; 2]) -> Result<[Rows; 2]> {
    let [first, second] =
        [0, 1].map(|which| converters[which].convert_columns(slice::from_ref(&values[which])));
    Ok([first?, second?])
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::Int32Array;
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_search_finds_exactly_the_rows_within_its_bounds() {
        for seed in 0..40 {
            let random = &mut StdRng::seed_from_u64(seed);
            let mut intervals = |count: usize| {
                let starts = (0..count).map(|_| random.random_range(0..300)).collect_vec();
                let mut value = |start: &i32| {
                    random.random_bool(0.95).then(|| start + random.random_range(0..9))
                };
                [(); 2].map(|()| starts.iter().map(&mut value).collect_vec())
            };
            let (build, probe) = (intervals(seed as usize * 13), intervals(30));
            let arrays = |side: &[Vec<Option<i32>>; 2]| {
                side.clone().map(|values| Arc::new(Int32Array::from(values)) as ArrayRef)
            };
            let index = Index::new(&arrays(&build)).unwrap();
            for (row, mut search) in
                index.searches(&arrays(&probe)).unwrap().into_iter().enumerate()
            {
                let fits = |other: usize| {
                    Some(build[0][other]? <= probe[0][row]? && build[1][other]? >= probe[1][row]?)
                };
                let expected = (0..build[0].len()).filter(|other| fits(*other) == Some(true));
                let found = std::iter::from_fn(|| index.next(&mut search)).map(|row| row as usize);
                assert_eq!(found.sorted().collect_vec(), expected.collect_vec(), "seed {seed}");
            }
        }
    }
}
