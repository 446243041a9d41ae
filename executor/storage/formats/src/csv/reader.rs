//! Reading a range of a file window by window. Only the columns in use are converted.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::FieldRef;
use datafusion_common::Result;
use firesteel_functions::types::{self, same_name};
use itertools::Itertools;

use super::Layout;
use super::records::Records;
use super::values::convert;
use crate::text::Tally;
use firesteel_storage::files::OpenFile;
use firesteel_storage::scan::rows::{Needed, RowReader, Rows};

pub struct Reader {
    records: Records,
    /// The columns to convert, each with its place in a record.
    columns: Vec<(usize, FieldRef)>,
    /// Whether all are converted only to find the bad records.
    shows_none: bool,
    /// How many fields a record must have, if that is checked.
    width: Option<usize>,
    tally: Tally,
}

impl Reader {
    pub fn new(
        file: &Arc<OpenFile>,
        range: Range<u64>,
        layout: &Layout,
        table: &[FieldRef],
        needed: &Needed,
    ) -> Result<Self> {
        let (mut records, tally) =
            (Records::of_data(file, range, layout)?, Tally::new(&layout.bad, &needed.fields)?);
        records.texts = tally.keeps_text().then(Vec::new);
        let stored = table.iter().filter(|field| *field.name() != layout.bad.column);
        let mut columns: Vec<_> = stored.cloned().enumerate().collect();
        let differs = |(at, field): &&(usize, FieldRef)| {
            records.cells.get(0, *at).is_none_or(|header| !same_name(header, field.name()))
        };
        if layout.checks_header
            && let Some(line) = records.starts.first()
            && let Some((at, field)) = columns.iter().find(differs)
        {
            let problem = format!(
                "does not name column {} `{}`, and enforceSchema is false",
                at + 1,
                field.name()
            );
            return Err(records.lines.error(*line, problem));
        }
        let (all, shows_none) = (columns.len(), tally.keeps_text() && needed.fields.len() == 1);
        columns.retain(|(_, field)| shows_none || needed.fields.iter().contains(&field));
        // As in Spark, whether a record is malformed depends on the columns that are read.
        let width = (columns.len() == all || !layout.prunes_columns).then_some(all);
        Ok(Self { records, columns, shows_none, width, tally })
    }
}

impl RowReader for Reader {
    fn next(&mut self) -> Result<Option<Rows>> {
        if !self.records.advance()? {
            self.tally.report(&self.records.lines);
            return Ok(None);
        }
        let records @ Records { cells, starts, .. } = &self.records;
        // For each bad row, the column that does not fit it, unless its width is at fault.
        let misshapen = (0..starts.len())
            .filter(|row| self.width.is_some_and(|width| width != cells.width(*row)));
        let mut faults: BTreeMap<_, _> = misshapen.map(|row| (row, None)).collect();
        let mut columns = Vec::new();
        for column @ (at, field) in &self.columns {
            let values = convert(records.column(*at), field.data_type(), &records.options)?;
            if values.logical_null_count() > 0 && *field.data_type() != types::STRING {
                let unfit = records
                    .column(*at)
                    .enumerate()
                    .filter(|(row, text)| text.is_some() && values.is_null(*row));
                unfit.for_each(|(row, _)| _ = faults.entry(row).or_insert(Some(column)));
            }
            columns.extend((!self.shows_none).then_some(values));
        }
        for (row, fault) in &faults {
            self.tally.note(starts[*row], || match fault {
                None => {
                    format!("has {} fields, not {}", cells.width(*row), self.width.unwrap_or(0))
                }
                Some((at, field)) => {
                    let (text, to) =
                        (cells.get(*row, *at).unwrap_or_default(), types::name(field.data_type()));
                    format!("has '{text:.100}' in the {to} column `{}`", field.name())
                }
            });
        }
        self.tally.check(&records.lines)?;
        let text = |row: &usize| (*row, records.texts.as_ref().map_or("", |all| &all[*row]));
        self.tally
            .apply(starts.len(), columns, &faults.keys().map(text).collect::<Vec<_>>())
            .map(Some)
    }

    fn progress(&self) -> f64 {
        self.records.lines.progress()
    }
}
