//! The text of ML vectors: `[1.0,2.0]` for a dense one, and `(2,[1],[3.0])` for a sparse one.
//!
//! A vector is stored as a struct, and only its [`Shape`] tells it from others. So the planner
//! chooses a type with strings in the place of the vectors, and [`print`] converts to that type.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringViewArray, StructArray};
use arrow::datatypes::DataType;
use datafusion_common::Result;
use itertools::Itertools;

use crate::kernel::{Lists, Reader};
use crate::{Shape, Zone, text, types};

const CLASSES: [&str; 2] =
    ["org.apache.spark.ml.linalg.VectorUDT", "org.apache.spark.mllib.linalg.VectorUDT"];
/// The `type` field of a sparse vector. A dense one has 1.
const SPARSE: i32 = 0;

fn is_vector(data_type: &DataType, shape: &Shape) -> bool {
    use DataType::{Float64, Int8, Int32};
    let class = shape.user_type.as_ref().and_then(|user_type| user_type["class"].as_str());
    let fields = types::parts(data_type).iter().map(|field| field.data_type());
    class.is_some_and(|class| CLASSES.contains(&class))
        && fields.eq(&[Int8, Int32, types::array(Int32), types::array(Float64)])
}

/// The type `from`, with a string in the place of each vector that a cast to `to` would print.
pub fn printed_type(from: &DataType, shape: &Shape, to: &DataType) -> DataType {
    let is_printed = *to == types::STRING;
    let part = |index| {
        let to = if is_printed { types::STRING } else { types::part(to, index) };
        printed_type(&types::part(from, index), &shape.part(index), &to)
    };
    match from {
        _ if is_printed && is_vector(from, shape) => types::STRING,
        _ if !has_user_type(shape) => from.clone(),
        DataType::List(_) => types::array(part(0)),
        DataType::Map(..) => types::map(part(0), part(1)),
        DataType::Struct(fields) if types::is_struct(from) => types::structure(
            fields.iter().enumerate().map(|(index, field)| (field.name().clone(), part(index))),
        ),
        _ => from.clone(),
    }
}

fn has_user_type(shape: &Shape) -> bool {
    shape.user_type.is_some() || shape.parts.iter().any(has_user_type)
}

/// Converts values to the type that [`printed_type`] gave for them.
pub fn print(values: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    match to {
        _ if values.data_type() == to => Ok(Arc::clone(values)),
        DataType::List(_) | DataType::Map(..) => {
            let lists = Lists::of(values)?;
            lists.with_elements(print(&lists.elements, types::element(to))?, to)
        }
        DataType::Struct(fields) => {
            let columns = values.as_struct().columns().iter().zip(fields);
            let columns = columns.map(|(column, field)| print(column, field.data_type()));
            let nulls = values.nulls().cloned();
            Ok(Arc::new(StructArray::try_new(fields.clone(), columns.try_collect()?, nulls)?))
        }
        _ => Ok(Arc::new(texts(values.as_struct())?)),
    }
}

fn texts(vectors: &StructArray) -> Result<StringViewArray> {
    let (kinds, sizes) =
        (Reader::<i32>::new(vectors.column(0))?, Reader::<i32>::new(vectors.column(1))?);
    let joined = |field: usize| -> Result<_> {
        let lists = Lists::of(vectors.column(field))?;
        let numbers = text::to_strings(&lists.elements, Zone::UTC)?;
        Ok(move |row| lists.span(row).unwrap_or_default().map(|at| numbers.value(at)).join(","))
    };
    let (indices, values) = (joined(2)?, joined(3)?);
    let print_row = |row| match kinds.get(row) {
        Some(SPARSE) => {
            format!("({},[{}],[{}])", sizes.get(row).unwrap_or(0), indices(row), values(row))
        }
        _ => format!("[{}]", values(row)),
    };
    Ok((0..vectors.len()).map(|row| vectors.is_valid(row).then(|| print_row(row))).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{NULL, answer, call, cast_in};
    use crate::{Context, Typed, cast};

    fn vector(class: &str, fields: Result<Typed>) -> Typed {
        let stored = [
            DataType::Int8,
            DataType::Int32,
            types::array(DataType::Int32),
            types::array(DataType::Float64),
        ];
        let stored =
            ["type", "size", "indices", "values"].map(str::to_owned).into_iter().zip(stored);
        let mut vector =
            cast(&Context::default(), fields.unwrap(), &types::structure(stored)).unwrap();
        vector.shape.user_type = Some(Arc::new(json!({"type": "udt", "class": class})));
        vector
    }

    fn dense(class: &str) -> Typed {
        vector(class, call!("struct", 1, NULL, NULL, call!("array", 1.0, 2.0)))
    }

    fn sparse(class: &str) -> Typed {
        vector(class, call!("struct", 0, 2, call!("array", 1), call!("array", 3.0)))
    }

    fn as_string(value: Typed) -> String {
        answer(cast_in(&Context::default(), value, "string"))
    }

    #[test]
    fn a_vector_is_cast_to_sparks_text() {
        for class in CLASSES {
            assert_eq!(as_string(dense(class)), "[1.0,2.0]");
            assert_eq!(as_string(sparse(class)), "(2,[1],[3.0])");
        }
    }

    #[test]
    fn a_vector_is_shown_as_it_is_cast() {
        assert_eq!(answer(Ok(dense(CLASSES[0]))), "[1.0,2.0]");
        assert_eq!(answer(call!("struct", 7, sparse(CLASSES[0]))), "{7, (2,[1],[3.0])}");
    }

    #[test]
    fn nested_vectors_are_printed_and_null_ones_stay_null() {
        let vectors = call!("array", dense(CLASSES[0]), NULL, sparse(CLASSES[0])).unwrap();
        assert_eq!(as_string(vectors.clone()), "[[1.0,2.0], null, (2,[1],[3.0])]");
        let strings = cast(&Context::default(), vectors, &types::array(types::STRING));
        assert_eq!(answer(call!("get", strings, 2)), "(2,[1],[3.0])");
        assert_eq!(as_string(call!("map", "k", dense(CLASSES[0])).unwrap()), "{k -> [1.0,2.0]}");
    }

    #[test]
    fn the_text_of_a_vector_is_a_plain_string() {
        assert_eq!(
            cast_in(&Context::default(), dense(CLASSES[0]), "string").unwrap().shape.user_type,
            None
        );
    }

    #[test]
    fn an_unwrapped_vector_prints_as_its_struct() {
        assert_eq!(
            as_string(call!("unwrap_udt", dense(CLASSES[0])).unwrap()),
            "{1, null, null, [1.0, 2.0]}"
        );
    }
}
