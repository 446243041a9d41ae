//! The statements that show a table's definition and partitions, or change them.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{Int64Array, TimestampMicrosecondArray};
use arrow::datatypes::Fields;
use firesteel_functions::types;
use firesteel_sources::{Storage, partition_path};
use firesteel_sql::tree::{
    Alteration, Aspect, Expression, ExpressionKind, Partition, Relation, RelationKind,
};
use firesteel_sql::{CATALOG, Result, SqlError};
use itertools::Itertools;

use super::create::partitions_last;
use super::insert::{all_equal, fixed_values, without};
use super::read::{as_files, only_path};
use super::{Facts, Kind, plain_fields};
use crate::{Run, local, texts};

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
}

impl Run<'_> {
    pub(crate) fn show_table(&self, name: &[String], aspect: Aspect) -> Result<Relation> {
        let (place, facts) = self.target(name)?;
        let version = || Ok::<_, SqlError>(self.delta_version(&facts.files)?.1);
        match aspect {
            Aspect::Partitions(filter) => {
                let prefix = self.folder_of(&facts, &filter)?;
                let has = |own: &String| {
                    prefix.split('/').all(|part| part.is_empty() || own.split('/').contains(&part))
                };
                local([(
                    "partition",
                    texts::<String>(self.partitions(&facts)?.into_iter().filter(has)),
                )])
            }
            Aspect::Properties => {
                let own = if facts.kind() == Kind::Delta {
                    version()?.properties().collect()
                } else {
                    facts.properties.clone()
                };
                local([
                    ("key", texts::<&String>(own.keys())),
                    ("value", texts::<&String>(own.values())),
                ])
            }
            Aspect::Definition => {
                let name = place.map_or(name.join("."), |own| {
                    format!("{CATALOG}.{}.{}", own.database.unwrap_or_default(), own.key)
                });
                local([("createtab_stmt", texts::<String>([self.definition_text(&name, &facts)?]))])
            }
            Aspect::History if facts.kind() == Kind::Delta => {
                let all = version()?.history()?;
                let times: TimestampMicrosecondArray =
                    all.iter().map(|own| own.millis.map(|millis| millis * 1000)).collect();
                local([
                    (
                        "version",
                        Arc::new(Int64Array::from_iter_values(
                            all.iter().map(|own| own.version as i64),
                        )) as _,
                    ),
                    ("timestamp", Arc::new(times.with_data_type(types::timestamp())) as _),
                    ("operation", texts::<String>(all.iter().map(|own| own.operation.clone()))),
                ])
            }
            Aspect::History => {
                Err(SqlError::new("DELTA_ONLY_OPERATION", "Only a Delta table has a history."))
            }
        }
    }

    fn definition_text(&self, name: &str, facts: &Facts) -> Result<String> {
        let (columns, partitioned_by) = self.layout(facts)?;
        let pairs = |all: &std::collections::BTreeMap<String, String>| {
            let settings: firesteel_settings::Settings = all.iter().collect();
            let shown = settings.redacted().map(|(key, value)| {
                format!(
                    "\n  {} = {}",
                    quoted(key),
                    quoted(if key == "url" { "*********(redacted)" } else { &value })
                )
            });
            (!all.is_empty()).then(|| format!("({})", shown.collect_vec().join(",")))
        };
        let plain = plain_fields(&columns);
        let mut columns = plain.iter().map(|own| {
            format!("\n  {} {}", types::quoted_if_needed(own.name()), types::sql(own.data_type()))
        });
        let clauses = [
            ("USING", Some(facts.files.format.clone())),
            ("OPTIONS", pairs(&facts.files.options)),
            (
                "PARTITIONED BY",
                (!partitioned_by.is_empty()).then(|| {
                    format!(
                        "({})",
                        partitioned_by.iter().map(|own| types::quoted_if_needed(own)).join(", ")
                    )
                }),
            ),
            ("COMMENT", facts.comment.as_deref().map(quoted)),
            (
                "LOCATION",
                facts.files.paths.first().filter(|_| !facts.is_managed).map(|own| quoted(own)),
            ),
            ("TBLPROPERTIES", pairs(&facts.properties)),
        ];
        let clauses: String = clauses
            .into_iter()
            .filter_map(|(word, text)| Some(format!("{word} {}\n", text?)))
            .collect();
        Ok(format!("CREATE TABLE {name} ({})\n{clauses}", columns.join(",")))
    }

    fn partitions(&self, facts: &Facts) -> Result<BTreeSet<String>> {
        let (_, names) = self.layout(facts)?;
        if names.is_empty() {
            return Err(SqlError::new(
                "INVALID_PARTITION_OPERATION.PARTITION_SCHEMA_IS_EMPTY",
                "The table has no partition columns.",
            ));
        }
        if let Some(known) = &facts.partitions {
            return Ok(known.clone());
        }
        if let Some(files) = as_files(&*self.open_table(facts)?) {
            return Ok(files.partitions());
        }
        let values = names.iter().map(|name| {
            Expression::from(ExpressionKind::Name(vec![name.clone()])).cast(&types::STRING)
        });
        let rows = self.texts(
            RelationKind::Distinct(self.rows_of(facts, None)?.select(values).into()).into(),
        )?;
        Ok(rows.iter().map(|own| partition_path(names.iter().zip(own))).collect())
    }

    fn folder_of(&self, facts: &Facts, partition: &Partition) -> Result<String> {
        let (columns, partitioned_by) = self.layout(facts)?;
        let values = self.spelt(&fixed_values(partition, &columns, &partitioned_by)?)?;
        Ok(partition_path(values.iter().map(|(name, value)| (name, value))))
    }

    pub(crate) fn alter_table(&self, name: &[String], alteration: Alteration) -> Result<()> {
        let (place, facts) = self.target(name)?;
        let (columns, partitioned_by) = self.layout(&facts)?;
        match (alteration, facts.kind()) {
            (Alteration::AddColumns(new), kind) if kind != Kind::Database => {
                let all: Fields = columns
                    .iter()
                    .cloned()
                    .chain(new.iter().map(|own| own.as_ref().clone().with_nullable(true).into()))
                    .collect();
                let ordered = partitions_last(&all, &partitioned_by)?;
                if kind == Kind::Delta {
                    let (log, read) = self.delta_version(&facts.files)?;
                    log.define(
                        Some(&read),
                        (all, partitioned_by),
                        Default::default(),
                        self.settings(),
                    )?;
                    return self.session.alter(place, |_| ());
                }
                let names = columns.iter().map(|own| own.name().clone()).collect_vec();
                let widen = |rows: &Relation| {
                    self.keep(
                        &*self.conformed(&self.analyse(rows.clone())?, &names, &ordered)?,
                        true,
                    )
                };
                let held = facts.held.iter().map(widen).try_collect()?;
                self.session
                    .alter(place, |facts| (facts.columns, facts.held) = (Some(ordered), held))
            }
            (Alteration::SetProperties(new), Kind::Files | Kind::Held) => {
                self.session.alter(place, |facts| facts.properties.extend(new))
            }
            (Alteration::RecoverPartitions, _) => {
                let found = facts
                    .partitions
                    .as_ref()
                    .map(|_| self.list(&Facts { partitions: None, ..facts.clone() }))
                    .transpose()?;
                self.session.alter(place, |facts| facts.partitions = found.map(|own| own.folders()))
            }
            (Alteration::AddPartitions(each), Kind::Files | Kind::Held) => {
                let folders: Vec<_> =
                    each.iter().map(|own| self.folder_of(&facts, own)).try_collect()?;
                self.session.alter(place, |facts| {
                    facts.partitions.iter_mut().for_each(|known| known.extend(folders.clone()))
                })
            }
            (Alteration::DropPartitions(each), Kind::Held) => {
                let rest = each.iter().try_fold(self.rows_of(&facts, None)?, |rows, own| {
                    without(rows, all_equal(&fixed_values(own, &columns, &partitioned_by)?))
                })?;
                let held = vec![self.keep(&*self.analyse(rest)?, true)?];
                self.session.alter(place, |facts| facts.held = held)
            }
            (Alteration::DropPartitions(each), Kind::Files) => {
                let wanted: Vec<_> =
                    each.iter().map(|own| self.folder_of(&facts, own)).try_collect()?;
                let is_named = |folder: &String| {
                    wanted
                        .iter()
                        .any(|own| own.split('/').all(|part| folder.split('/').contains(&part)))
                };
                let found = self.list(&facts)?.folders();
                let (dropped, kept): (BTreeSet<_>, _) =
                    facts.partitions.clone().unwrap_or(found).into_iter().partition(is_named);
                firesteel_sources::fence::wait();
                // The files of an external table stay.
                for folder in dropped.iter().filter(|_| facts.is_managed) {
                    Storage::new(self.settings())
                        .remove(&format!("{}/{folder}", only_path(&facts.files)?))?;
                }
                self.session
                    .alter(place, |facts| facts.partitions = (!facts.is_managed).then_some(kept))
            }
            _ => {
                Err(SqlError::unsupported(format!("this change of a {} table", facts.files.format)))
            }
        }
    }
}
