//! The statements that show a table's definition, partitions, properties and history.

use firesteel_functions::chars;
use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{Int64Array, TimestampMicrosecondArray};
use firesteel_functions::types;
use firesteel_sql::tree::{Aspect, Relation};
use firesteel_sql::{CATALOG, Result, SparkError};
use itertools::Itertools;

use super::handle::Layout;
use super::{TableHandle, plain_fields};
use firesteel_catalog::redacted;

use crate::{Run, local, texts};

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
}

/// `OPTIONS` or `TBLPROPERTIES`, if there are any.
fn pairs(all: &BTreeMap<String, String>) -> Option<String> {
    let pair = |(key, value): (String, String)| {
        let value = if key == "url" { "*********(redacted)" } else { &value };
        format!("\n  {} = {}", quoted(&key), quoted(value))
    };
    (!all.is_empty()).then(|| format!("({})", redacted(all).into_iter().map(pair).join(",")))
}

impl Run<'_> {
    pub(crate) fn show_table(&self, name: &[String], aspect: Aspect) -> Result<Relation> {
        match aspect {
            Aspect::Partitions(filter) => {
                let handle = self.real_table(name, "SHOW PARTITIONS")?;
                let layout = self.layout(&handle)?;
                if layout.partitioned_by.is_empty() {
                    return Err(SparkError::new(
                        "INVALID_PARTITION_OPERATION.PARTITION_SCHEMA_IS_EMPTY",
                        "The table has no partition columns.",
                    ));
                }
                let shown =
                    self.partition_spec(&filter, &layout)?.among(&self.partitions(&handle)?);
                local([("partition", texts::<String>(shown))])
            }
            Aspect::Properties => {
                let all = redacted(&self.properties(name)?);
                local([
                    ("key", texts::<&String>(all.keys())),
                    ("value", texts::<&String>(all.values())),
                ])
            }
            Aspect::Definition => {
                let handle = self.writable(name, "SHOW CREATE TABLE")?;
                let name = handle.ident.as_ref().map_or(name.join("."), |ident| {
                    format!("{CATALOG}.{}", ident.parts().join("."))
                });
                local([(
                    "createtab_stmt",
                    texts::<String>([self.definition_text(&name, &handle)?]),
                )])
            }
            Aspect::History => self.history(&*self.writable(name, "DESCRIBE HISTORY")?),
        }
    }

    /// A view has none.
    fn properties(&self, name: &[String]) -> Result<BTreeMap<String, String>> {
        if self.try_find(name)?.is_some_and(|(_, definition)| definition.table().is_none()) {
            return Ok(BTreeMap::new());
        }
        let table = &self.real_table(name, "SHOW TBLPROPERTIES")?.table;
        let keeps_them = self.capabilities(&table.files)?.is_versioned;
        let kept = keeps_them.then(|| self.snapshot(table)).transpose()?;
        Ok(kept
            .and_then(|snapshot| snapshot.properties())
            .unwrap_or_else(|| table.properties.clone()))
    }

    fn history(&self, handle: &TableHandle) -> Result<Relation> {
        if !self.capabilities(&handle.table.files)?.is_versioned {
            let message = format!("A {} table has no history.", handle.table.files.format);
            return Err(SparkError::new("UNSUPPORTED_FEATURE.TABLE_OPERATION", message));
        }
        let commits = self.snapshot(&handle.table)?.history()?;
        let versions = Int64Array::from_iter_values(commits.iter().map(|it| it.version as i64));
        let times: TimestampMicrosecondArray =
            commits.iter().map(|commit| commit.millis.map(|millis| millis * 1000)).collect();
        local([
            ("version", Arc::new(versions) as _),
            ("timestamp", Arc::new(times.with_data_type(types::timestamp())) as _),
            ("operation", texts::<String>(commits.iter().map(|it| it.operation.clone()))),
        ])
    }

    fn definition_text(&self, name: &str, handle: &TableHandle) -> Result<String> {
        let (table, Layout { columns, partitioned_by }) = (&handle.table, self.layout(handle)?);
        let plain = plain_fields(&columns);
        let mut columns = columns.iter().zip(&plain).map(|(column, plain)| {
            let declared = chars::declared_type(column).map(|name| match name.contains('<') {
                true => name,
                false => name.to_uppercase(),
            });
            let name = types::quoted_if_needed(column.name());
            format!("\n  {name} {}", declared.unwrap_or_else(|| types::sql(plain.data_type())))
        });
        let partitioning = partitioned_by.iter().map(|it| types::quoted_if_needed(it)).join(", ");
        let location = table.files.paths.first().filter(|_| !table.is_managed);
        let clauses = [
            ("USING", Some(table.files.format.clone())),
            ("OPTIONS", pairs(&table.files.options)),
            ("PARTITIONED BY", (!partitioning.is_empty()).then(|| format!("({partitioning})"))),
            ("COMMENT", table.comment.as_deref().map(quoted)),
            ("LOCATION", location.map(|path| quoted(path))),
            ("TBLPROPERTIES", pairs(&table.properties)),
        ];
        let clauses =
            clauses.into_iter().filter_map(|(word, text)| Some(format!("{word} {}\n", text?)));
        Ok(format!("CREATE TABLE {name} ({})\n{}", columns.join(","), clauses.collect::<String>()))
    }
}
