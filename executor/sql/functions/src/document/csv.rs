//! Functions of one line of CSV.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::DataType;
use datafusion_common::Result;
use itertools::Itertools;

use super::conform::{parse_all, plan};
use super::csv_text::{Cells, Dialect, RowWriter};
use super::infer;
use super::node::Node;
use super::options::Options;
use crate::kernel::Input;
use crate::registry::{Family, computed, first_only, total};
use crate::types;

const OPTIONS: &str = "sep delimiter quote escape nullvalue emptyvalue quoteall ignoreleadingwhitespace ignoretrailingwhitespace \
    unescapedquotehandling chartoescapequoteescaping";

pub const FAMILY: Family = (
    "JSON, CSV and XML",
    &[
        computed("from_csv(string, type, map?)", |input| {
            let (options, names) = (Options::of(input, 2)?, types::parts(input.returns));
            let dialect = Dialect::of(&options, false)?;
            let corrupt = options.get("columnnameofcorruptrecord", "_corrupt_record");
            let names = names
                .iter()
                .map(|field| field.name())
                .filter(|name| *name != corrupt)
                .collect_vec();
            let lines = input.reader::<&str>(0)?;
            if dialect.refuses_unescaped_quotes() {
                (0..input.rows)
                    .filter_map(|row| lines.get(row))
                    .try_for_each(|line| fields(line, &dialect).map(drop))?;
            }
            parse_all(input, &options, true, |line| {
                let values = fields(line, &dialect).unwrap_or_default();
                let is_whole = values.len() == names.len();
                let entry = |(name, value): (&&String, Option<String>)| {
                    (
                        (*name).clone().into(),
                        value.map_or(Node::Null, |text| Node::Text(text.into())),
                    )
                };
                (Some(Node::Object(names.iter().zip(values).map(entry).collect())), is_whole)
            })
        })
        .sees_nulls()
        .planned_by(|call| {
            plan(call, OPTIONS, |to| {
                types::is_struct(to)
                    && types::parts(to)
                        .iter()
                        .all(|field| types::parts(field.data_type()).is_empty())
            })
        })
        .shown(first_only),
        total("to_csv(struct, map?)", to_csv)
            .planned_by(|mut call| {
                Options::checked(&mut call, 1, OPTIONS).and(call.run(types::STRING))
            })
            .shown(first_only),
        computed("schema_of_csv(string, map?)", |input| {
            let options = Options::of(input, 1)?;
            let dialect = Dialect::of(&options, false)?;
            input.map(|line| {
                let guess = |value: Option<String>| {
                    value.map_or(types::STRING, |text| {
                        infer::guess(&text, DataType::Int32, &options)
                    })
                };
                let columns = fields(line, &dialect)?
                    .into_iter()
                    .enumerate()
                    .map(|(at, cell)| (format!("_c{at}"), guess(cell)));
                Result::<_>::Ok(infer::describe(&types::structure(columns), "STRUCT", "STRING"))
            })
        })
        .planned_by(|mut call| Options::checked(&mut call, 1, OPTIONS).and(call.run(types::STRING)))
        .shown(first_only),
    ],
);

fn fields(line: &str, dialect: &Dialect) -> Result<Vec<Option<String>>> {
    let mut cells = Cells::default();
    if let Some(open) = cells.add(line, None, dialect) {
        cells.close(open);
    }
    if cells.take_unescaped_quote() {
        let message = format!(
            "This has an unescaped quote, and unescapedQuoteHandling is RAISE_ERROR: {line:.200}"
        );
        return crate::error::refuse("MALFORMED_CSV_RECORD", message);
    }
    Ok((0..cells.width(0)).map(|at| dialect.value(cells.get(0, at)).map(str::to_owned)).collect())
}

fn to_csv(input: &Input) -> Result<ArrayRef> {
    let (options, rows) = (Options::of(input, 1)?, input.full(0)?);
    let mut lines = RowWriter::new(rows.as_struct().columns(), &options)?;
    input.write_each(|row, out| rows.is_valid(row).then(|| lines.write(row, out)))
}
