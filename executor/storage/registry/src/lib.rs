//! The table formats that are built in. A new one is registered here, and named nowhere else.

#![deny(missing_docs)]

use std::sync::Arc;

use firesteel_storage::table::TableFormats;

/// Every format that a program can name in `USING` or `format(…)`.
pub fn built_in() -> TableFormats {
    let mut formats = TableFormats::default();
    formats.extend(firesteel_formats::table_formats());
    formats.extend([Arc::new(firesteel_delta::DeltaFormat) as _]);
    formats.extend([Arc::new(firesteel_jdbc::JdbcFormat) as _]);
    formats
}
