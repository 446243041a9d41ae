//! Scalar functions, a family to a file.

mod collections;
mod conditional;
mod date_fields;
mod dates;
mod maths;
mod regex;
mod rounding;
mod strings;
mod substring;

use crate::registry::Family;

pub const FAMILIES: &[Family] = &[
    collections::FAMILY,
    conditional::FAMILY,
    date_fields::FAMILY,
    dates::FAMILY,
    maths::FAMILY,
    regex::FAMILY,
    rounding::FAMILY,
    strings::FAMILY,
    substring::FAMILY,
];
