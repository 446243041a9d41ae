//! Arrays of floats as vectors. One that has a null gives null.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::Float32Type;
use datafusion_common::Result;

use crate::error::refuse;
use crate::kernel::{Input, Lists, Output};
use crate::registry::{Family, computed};

pub const FAMILY: Family = (
    "Vectors",
    &[
        computed("vector_inner_product(array of float, array of float) -> float", |input| {
            of_two(input, |left, right| Some(dot(left, right)))
        }),
        computed("vector_l2_distance(array of float, array of float) -> float", |input| {
            of_two(input, |left, right| {
                Some(left.iter().zip(right).fold(0.0, |sum, (a, b)| sum + (a - b) * (a - b)).sqrt())
            })
        }),
        computed("vector_cosine_similarity(array of float, array of float) -> float", |input| {
            of_two(input, |left, right| {
                let lengths = (dot(left, left) * dot(right, right)).sqrt();
                (lengths >= f32::MIN_POSITIVE).then(|| dot(left, right) / lengths)
            })
        }),
        computed("vector_norm(array of float, float = 2.0) -> float", |input| {
            with_norm(input, |_, norm| Some(norm))
        }),
        computed("vector_normalize(array of float, float = 2.0) -> array of float", |input| {
            with_norm(input, |vector, norm| {
                (vector.is_empty() || norm >= f32::MIN_POSITIVE)
                    .then(|| vector.iter().map(|component| component / norm).collect::<Vec<_>>())
            })
        }),
    ],
);

pub fn same_dimension(left: usize, right: usize) -> Result<()> {
    match left == right {
        true => Ok(()),
        false => refuse(
            "VECTOR_DIMENSION_MISMATCH",
            format!("One vector has {left} dimensions and another {right}."),
        ),
    }
}

fn dot(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).fold(0.0, |sum, (a, b)| sum + a * b)
}

fn vector(lists: &Lists, row: usize) -> Option<&[f32]> {
    let span = lists.span(row).filter(|span| span.clone().all(|at| lists.elements.is_valid(at)))?;
    Some(&lists.elements.as_primitive::<Float32Type>().values()[span])
}

fn of_two(input: &Input, compute: fn(&[f32], &[f32]) -> Option<f32>) -> Result<ArrayRef> {
    let (left, right) = (input.lists(0)?, input.lists(1)?);
    input.each_row(|row| {
        let checked = same_dimension(left.span(row)?.len(), right.span(row)?.len());
        Some(checked.map(|()| compute(vector(&left, row)?, vector(&right, row)?)))
    })
}

fn with_norm<O: Output>(input: &Input, compute: fn(&[f32], f32) -> Option<O>) -> Result<ArrayRef> {
    let (lists, degrees) = (input.lists(0)?, input.reader::<f64>(1)?);
    input.each_row(|row| {
        let (components, degree) = (vector(&lists, row)?, degrees.get(row)?);
        let sizes = components.iter().map(|part| part.abs());
        Some(match degree {
            1.0 => Ok(compute(components, sizes.fold(0.0, |sum, size| sum + size))),
            2.0 => Ok(compute(components, dot(components, components).sqrt())),
            f64::INFINITY => Ok(compute(components, sizes.fold(0.0, f32::max))),
            _ => refuse(
                "INVALID_VECTOR_NORM_DEGREE",
                format!("A norm's degree is 1, 2 or infinity, not {degree}."),
            ),
        })
    })
}
