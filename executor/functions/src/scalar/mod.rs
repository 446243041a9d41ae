//! Scalar functions, a family to a file.

mod conditional;
mod substring;

use crate::registry::Family;

pub const FAMILIES: &[Family] = &[conditional::FAMILY, substring::FAMILY];
