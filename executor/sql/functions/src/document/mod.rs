//! JSON, CSV, XML and variants.

mod conform;
mod csv;
mod csv_text;
mod infer;
mod json;
mod json_rows;
mod json_text;
mod node;
mod options;
mod printer;
pub mod records;
pub mod variant;
mod xml;
mod xpath;

use crate::registry::Family;

pub const FAMILIES: &[Family] =
    &[json::FAMILY, csv::FAMILY, xml::FAMILY, xpath::FAMILY, variant::FAMILY];

/// The deepest that a document may nest, as in Spark's JSON parser.
const MAX_DEPTH: usize = 1000;
