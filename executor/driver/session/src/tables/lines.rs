//! A DataFrame of strings, read as CSV or JSON.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::{DataType, Fields};
use firesteel_catalog::TableMetadata;
use firesteel_functions::types;
use firesteel_sql::tree::{DataSource, Expression, FrameOperation, Relation};
use firesteel_sql::{Frame, Result, SparkError};
use firesteel_storage::file_table::Framing;

use super::plain_fields;
use crate::Run;

/// The driver finds the header and the number of columns in so many lines.
const HEAD_LINES: i32 = 100;
/// It ends each JSON document, which may have line breaks of its own.
const RECORD_SEPARATOR: char = '\u{1e}';

impl Run<'_> {
    /// Reads a column of strings as the lines of a file. The executors infer its types and parse it.
    pub fn parse_lines(
        &self,
        lines: &Arc<Frame>,
        format: &str,
        mut options: BTreeMap<String, String>,
        schema: Option<Fields>,
    ) -> Result<Relation> {
        if lines.columns().next().is_none_or(|(_, data_type, _)| *data_type != types::STRING) {
            return Err(SparkError::new(
                "DATAFRAME_INPUT_NOT_STRING_TYPE",
                "The first column must hold strings.",
            ));
        }
        let lines = self.analyse(lines.relation().select([Expression::column(0)]))?;
        let (framing, head) = if format == "json" {
            options.insert("linesep".into(), RECORD_SEPARATOR.into());
            options.insert("multiline".into(), "false".into());
            (Framing { ending: RECORD_SEPARATOR, header: None }, String::new())
        } else {
            self.head(&lines, &options)?
        };
        let file = tempfile::NamedTempFile::new().map_err(SparkError::plain)?;
        std::fs::write(&file, head).map_err(SparkError::plain)?;
        let paths = vec![file.path().to_string_lossy().into()];
        let table =
            TableMetadata::of(DataSource { format: format.to_owned(), paths, options }, schema);
        let mut spec = table.spec();
        spec.executors = Some(self.executors(Some((self.plan(&lines)?, framing.clone()))));
        let table = self.load_spec(&table.files, spec)?;
        let row = DataType::Struct(plain_fields(&table.columns()?));
        Ok(lines
            .relation()
            .then(FrameOperation::Parse { parser: table.line_parser(framing)?, row }))
    }

    /// How CSV's lines make a file, and the start of that file.
    fn head(
        &self,
        lines: &Arc<Frame>,
        options: &BTreeMap<String, String>,
    ) -> Result<(Framing, String)> {
        let comment = Expression::literal(options.get("comment").map_or("\0", String::as_str));
        let is_record = "trim(:a) != '' AND NOT startswith(:a, nullif(:b, '')) <=> true";
        let is_record = firesteel_sql::compose(is_record, [Expression::column(0), comment])?;
        let head = lines.relation().then(FrameOperation::Filter(is_record)).limit(HEAD_LINES);
        let batches = self.collect(&*self.analyse(head)?)?;
        let head = batches.iter().flat_map(|batch| batch.column(0).as_string_view()).flatten();
        let mut head = head.peekable();
        let has_header =
            options.get("header").is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
        let header = head.next_if(|_| has_header).map(str::to_owned);
        let framing = Framing { ending: '\n', header };
        let text = framing.text_of(head);
        Ok((framing, text))
    }
}
