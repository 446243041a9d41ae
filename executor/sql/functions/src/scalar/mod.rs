//! Scalar functions, a family to a file.

mod arrays;
mod collections;
mod conditional;
mod date_fields;
mod dates;
mod encodings;
mod encryption;
mod formatting;
mod hashes;
mod higher_order;
mod maps;
mod maths;
mod number_format;
mod regex;
mod rounding;
mod sets;
mod strings;
mod substring;
mod timestamps;
mod urls;
mod vectors;
mod words;

pub use dates::restart_clock;
pub(crate) use encodings::from_base64;
pub(crate) use hashes::murmur;
pub use hashes::partition_hash;
pub(crate) use maps::build as build_maps;
pub(crate) use vectors::same_dimension;

use crate::registry::Family;

pub const FAMILIES: &[Family] = &[
    arrays::FAMILY,
    collections::FAMILY,
    conditional::FAMILY,
    date_fields::FAMILY,
    dates::FAMILY,
    encodings::FAMILY,
    encryption::FAMILY,
    formatting::FAMILY,
    hashes::FAMILY,
    higher_order::FAMILY,
    maps::FAMILY,
    maths::FAMILY,
    number_format::FAMILY,
    regex::FAMILY,
    rounding::FAMILY,
    sets::FAMILY,
    strings::FAMILY,
    substring::FAMILY,
    timestamps::FAMILY,
    urls::FAMILY,
    vectors::FAMILY,
    words::FAMILY,
];
