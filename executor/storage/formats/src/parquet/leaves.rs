//! Which of a nested column's leaves are read when only some of its fields are used.

use std::ops::Range;

use arrow::datatypes::DataType;
use firesteel_functions::types::{self, same_name};

/// Of the `leaves` of a column that is `stored` so, those of the fields that `used` has.
pub fn used_leaves(stored: &DataType, used: &DataType, leaves: Range<usize>) -> Vec<usize> {
    match (stored, used) {
        _ if leaf_count(stored) != leaves.len() => leaves.collect(),
        (DataType::List(stored), DataType::List(used)) => {
            used_leaves(stored.data_type(), used.data_type(), leaves)
        }
        (DataType::Struct(fields), DataType::Struct(used_fields)) if types::is_struct(used) => {
            let (mut found, mut start) = (Vec::new(), leaves.start);
            for field in fields {
                let within = start..start + leaf_count(field.data_type());
                start = within.end;
                let mut namesakes =
                    used_fields.iter().filter(|used| same_name(used.name(), field.name()));
                match (namesakes.next(), namesakes.next()) {
                    (None, _) => {}
                    (Some(used), None) => {
                        found.extend(used_leaves(field.data_type(), used.data_type(), within));
                    }
                    _ => found.extend(within),
                }
            }
            // Only a leaf tells whether the struct is null.
            match fields.first().filter(|_| found.is_empty()) {
                Some(first) => leaves.take(leaf_count(first.data_type())).collect(),
                None => found,
            }
        }
        _ => leaves.collect(),
    }
}

fn leaf_count(stored: &DataType) -> usize {
    match stored {
        DataType::List(part) | DataType::Map(part, _) => leaf_count(part.data_type()),
        DataType::Struct(fields) => fields.iter().map(|field| leaf_count(field.data_type())).sum(),
        _ => 1,
    }
}

#[cfg(test)]
mod tests {
    use arrow::datatypes::Field;

    use super::*;

    fn record<const N: usize>(fields: [(&str, DataType); N]) -> DataType {
        DataType::Struct(fields.into_iter().map(|(name, to)| Field::new(name, to, true)).collect())
    }

    #[test]
    fn a_struct_keeps_the_leaves_of_its_used_fields_or_else_of_its_first() {
        let (int, map) = (|| DataType::Int32, types::map(DataType::Int32, DataType::Int32));
        let items = types::array(record([("x", int()), ("y", int())]));
        let stored = record([("m", map), ("items", items), ("n", int())]);
        let leaves = |used| used_leaves(&stored, &used, 10..15);
        assert_eq!(leaves(stored.clone()), [10, 11, 12, 13, 14]);
        assert_eq!(leaves(record([("N", int())])), [14]);
        assert_eq!(leaves(record([("items", types::array(record([("y", int())])))])), [13]);
        assert_eq!(leaves(record([("items", types::array(record([])))])), [12]);
        assert_eq!(leaves(record([("absent", int())])), [10, 11]);
    }
}
