//! `MERGE`, `UPDATE` and `DELETE`: find the files with rows that change, and write those again.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use arrow::datatypes::{FieldRef, Fields};
use datafusion_common::{DataFusionError, ScalarValue};
use firesteel_functions::StorePolicy;
use firesteel_functions::types::{self, same_name};
use firesteel_sql::tree::{
    Action, Change, Clause, Expression, ExpressionKind, FieldMatch, FrameOperation, JoinCriteria,
    JoinKind, Relation, When,
};
use firesteel_sql::{Frame, Position, Result, SparkError, compose};
use firesteel_storage::schema::widened;
use firesteel_storage::table::{RewrittenFiles, RowOperation, Snapshot, WRITE_CONFLICT};
use itertools::Itertools;

use super::conform::Rules;
use super::rewrite::{FILE, Target};
use super::save::Commit;
use super::{TABLE_CHANGED, TableHandle, named_by, plain_fields};
use crate::Run;

/// The column with the place of the first clause that applies to a row.
const CHOSEN: &str = "__clause";

struct Merge<'a> {
    change: &'a Change,
    alias: &'a str,
    /// With its alias and the condition of a match.
    source: Option<(Relation, &'a str, &'a Expression)>,
    /// The table's, and then any that the source adds.
    columns: Fields,
    known: usize,
    policy: StorePolicy,
}

fn name(parts: &[&str]) -> Expression {
    ExpressionKind::Name(parts.iter().map(|part| (*part).to_owned()).collect()).into()
}

/// The field at `path` within a column, and that path as the table spells it.
fn nested_field<'a>(column: &'a FieldRef, path: &[String]) -> Result<(Vec<String>, &'a FieldRef)> {
    let (mut spelt, mut field) = (Vec::new(), column);
    for name in path {
        let parts =
            types::parts(field.data_type()).iter().filter(|_| types::is_struct(field.data_type()));
        let part = parts.into_iter().find(|part| same_name(part.name(), name));
        let message = || format!("`{}` has no field `{name}`.", field.name());
        field = part.ok_or_else(|| SparkError::new("FIELD_NOT_FOUND", message()))?;
        spelt.push(field.name().clone());
    }
    Ok((spelt, field))
}

impl Run<'_> {
    pub(crate) fn change_rows(&self, change: &Change) -> Result<()> {
        self.retrying(TABLE_CHANGED, || {
            let handle = self.writable(&change.name, "MERGE, UPDATE or DELETE")?;
            let format = self.format(&handle.table.files)?;
            if !format.capabilities().changes_rows {
                let able = self.formats().iter().filter(|other| other.capabilities().changes_rows);
                let message = format!(
                    "A {} table does not support MERGE, UPDATE and DELETE. Use {}.",
                    format.name(),
                    able.map(|other| other.name()).join(" or ")
                );
                return Err(SparkError::new("UNSUPPORTED_FEATURE.TABLE_OPERATION", message));
            }
            let source =
                change.source.as_ref().map(|(rows, ..)| self.analyse(rows.clone())).transpose()?;
            // It is read several times, and must give the same rows each time.
            let kept = source.as_ref().filter(|rows| self.session.storage_level(rows).is_none());
            let changed = self
                .retrying(WRITE_CONFLICT, || self.change_once(&handle, change, source.as_ref()));
            kept.iter().for_each(|rows| self.session.uncache(Some(rows)));
            changed.map_err(|error| named_by(format, error))
        })
    }

    fn change_once(
        &self,
        handle: &TableHandle,
        change: &Change,
        source: Option<&Arc<Frame>>,
    ) -> Result<()> {
        let read = self.snapshot(&handle.table)?;
        // A source that reads the table is computed after that, and again after each conflict.
        source.iter().try_for_each(|rows| self.cache(rows, None, true))?;
        let seal = |rows: &Arc<Frame>| self.seal_cached(rows, "the source of a MERGE");
        let _seals = source.map(seal).transpose()?;
        let copies = change.clauses.iter().any(|clause| matches!(clause.action, Action::Copy));
        let evolves = copies
            && (change.evolves
                || self.format(&handle.table.files)?.evolves_in_merge(self.settings())?);
        let known = read.columns()?;
        let merge = Merge {
            change,
            alias: change.alias.as_ref().or(change.name.last()).map_or("", String::as_str),
            source: source
                .zip(change.source.as_ref())
                .map(|(rows, (_, alias, on))| (rows.relation().aliased(alias), alias.as_str(), on)),
            columns: source
                .filter(|_| evolves)
                .map_or(known.clone(), |rows| widened(&known, &rows.table_columns())),
            known: known.len(),
            policy: match self.store_policy()? {
                StorePolicy::Ansi => StorePolicy::Explicit,
                other => other,
            },
        };
        self.merge(&merge, handle, &*read, &known)
    }

    fn merge(
        &self,
        merge: &Merge,
        handle: &TableHandle,
        read: &dyn Snapshot,
        known: &Fields,
    ) -> Result<()> {
        let target = Target { columns: known, files: read.rows()? };
        let touched = self.touched(merge, &target)?;
        let rewritten = target.only(&touched)?;
        let mut branches = vec![merge.outcome(When::Matched, &rewritten)?];
        if merge.source.is_some() {
            branches.push(merge.outcome(When::OnlyInTarget, &rewritten)?);
        }
        let inserts = merge.clauses(When::OnlyInSource).next().is_some();
        branches.extend(inserts.then(|| merge.outcome(When::OnlyInSource, &target)).transpose()?);
        let in_order = Rules { columns: FieldMatch::Position, ..Rules::UNCHANGED };
        let rows =
            self.conformed(&self.analyse(Relation::union(branches))?, &merge.columns, in_order)?;
        if touched.is_empty() && !inserts {
            return Ok(());
        }
        let is_affected_by = &|files| {
            let added = Target { columns: known, files };
            let matches =
                || Ok(inserts && !self.files_of(merge.rows(When::Matched, &added))?.is_empty());
            self.touched(merge, &added)
                .and_then(|files| if files.is_empty() { matches() } else { Ok(true) })
                .map_err(DataFusionError::from)
        };
        let operation = match (&merge.source, &merge.change.clauses[0].action) {
            (Some(_), _) => RowOperation::Merge,
            (_, Action::Delete) => RowOperation::Delete,
            _ => RowOperation::Update,
        };
        let write = read.begin_rewrite(merge.columns.clone(), operation, self.settings())?;
        let committer = |_, commit: Commit| self.commit_to(handle, BTreeSet::new(), None, commit);
        let rewritten = Some(RewrittenFiles { paths: touched, is_affected_by });
        self.finish_write(&handle.table.files, write, Some(&rows), rewritten, &committer)
    }

    /// The files with a row that a clause applies to.
    fn touched(&self, merge: &Merge, target: &Target) -> Result<HashSet<String>> {
        let mut touched = HashSet::new();
        for when in [When::Matched, When::OnlyInTarget]
            .into_iter()
            .filter(|when| merge.clauses(*when).next().is_some())
        {
            let conditions = merge
                .clauses(when)
                .map(|clause| clause.condition.clone())
                .collect::<Option<Vec<_>>>();
            let any = conditions.map(|operands| {
                ExpressionKind::Logical { operator: firesteel_sql::tree::Logical::Or, operands }
                    .into()
            });
            let rows = merge
                .rows(when, target)
                .then(FrameOperation::Filter(any.unwrap_or(Expression::literal(true))));
            touched.extend(self.files_of(rows)?);
        }
        let only_deletes = matches!(
            merge.clauses(When::Matched).collect_vec()[..],
            [Clause { condition: None, action: Action::Delete, .. }]
        );
        if merge.source.is_some()
            && merge.clauses(When::Matched).next().is_some()
            && !only_deletes
            && !touched.is_empty()
        {
            let keys = ["file_path", "row_index"].map(|field| name(&[FILE, field])).to_vec();
            let items = vec![compose("count(*) > 1 AS repeats", [])?];
            let repeated = merge
                .rows(When::Matched, &target.only(&touched)?)
                .grouped(keys, items)
                .then(FrameOperation::Filter(Expression::column(0)))
                .limit(1);
            if self.collect(&*self.analyse(repeated)?)?.iter().any(|batch| batch.num_rows() > 0) {
                let message = "Several rows of the source match one row of the table. Remove the source's duplicates.";
                return Err(SparkError::new("MERGE_CARDINALITY_VIOLATION", message));
            }
        }
        Ok(touched)
    }
}

impl Merge<'_> {
    fn clauses(&self, when: When) -> impl Iterator<Item = &Clause> {
        self.change.clauses.iter().filter(move |clause| clause.when == when)
    }

    /// The rows that the clauses of one kind look at.
    fn rows(&self, when: When, target: &Target) -> Relation {
        let target = target.rows().aliased(self.alias);
        let Some((source, _, on)) = self.source.clone() else { return target };
        let (left, kind, right) = match when {
            When::Matched if self.clauses(when).next().is_none() => {
                (target, JoinKind::Semi, source)
            }
            When::Matched => (target, JoinKind::Inner, source),
            When::OnlyInTarget => (target, JoinKind::Anti, source),
            When::OnlyInSource => (source, JoinKind::Anti, target),
        };
        left.join(right, kind, JoinCriteria::On(on.clone()), false)
    }

    /// What those rows become.
    fn outcome(&self, when: When, target: &Target) -> Result<Relation> {
        let numbered = || self.clauses(when).zip((0..).map(Expression::literal));
        let case = |branches: Vec<_>, otherwise: Expression| match branches.is_empty() {
            true => otherwise,
            false => ExpressionKind::Case { branches, otherwise: Some(otherwise.into()) }.into(),
        };
        let is_chosen =
            |place| Expression::call("=", vec![name(&[CHOSEN]), place], Position::NOWHERE);
        let conditions = numbered().map(|(clause, place)| {
            (clause.condition.clone().unwrap_or(Expression::literal(true)), place)
        });
        let chosen = case(conditions.collect(), Expression::literal(-1)).aliased(CHOSEN);
        let stays = numbered().map(|(clause, place)| {
            (is_chosen(place), Expression::literal(!matches!(clause.action, Action::Delete)))
        });
        let stays = case(stays.collect(), Expression::literal(when != When::OnlyInSource));
        let mut items = Vec::new();
        for (index, field) in plain_fields(&self.columns).iter().enumerate() {
            let has_value = when != When::OnlyInSource && index < self.known;
            let old = if has_value {
                name(&[self.alias, field.name()])
            } else {
                Expression::literal(ScalarValue::Null).cast(field.data_type())
            };
            let mut branches = Vec::new();
            for (clause, place) in numbered() {
                branches.extend(
                    self.assigned(&clause.action, field, &old)?.map(|new| (is_chosen(place), new)),
                );
            }
            items.push(case(branches, old));
        }
        let rows = self.rows(when, target).then(FrameOperation::WithColumns(vec![chosen]));
        Ok(rows.then(FrameOperation::Filter(stays)).select(items))
    }

    /// The column's new value, if the action gives it one.
    fn assigned(
        &self,
        action: &Action,
        field: &FieldRef,
        old: &Expression,
    ) -> Result<Option<Expression>> {
        let column = field.name().as_str();
        let stored = |value: Expression, field: &FieldRef| {
            value.assigned(field, self.policy, FieldMatch::NameUnlessGenerated)
        };
        let Action::Set(assignments) = action else {
            let source = self.source.as_ref().filter(|_| matches!(action, Action::Copy));
            return Ok(source.map(|(_, alias, _)| stored(name(&[alias, column]), field)));
        };
        let (mut new, mut earlier) = (None, Vec::<&[String]>::new());
        for (written, value) in assignments {
            let path =
                &written[usize::from(written.len() > 1 && same_name(&written[0], self.alias))..];
            if !self.columns.iter().any(|column| same_name(column.name(), &path[0])) {
                return Err(SparkError::new(
                    "UNRESOLVED_COLUMN.WITHOUT_SUGGESTION",
                    format!("The table has no column `{}`.", path[0]),
                ));
            }
            if !same_name(&path[0], column) {
                continue;
            }
            let overlaps = |other: &[String]| other.iter().zip(path).all(|(a, b)| same_name(a, b));
            if let Some(other) = earlier.iter().find(|other| overlaps(other)) {
                let twice = std::cmp::max_by_key(*other, path, |path| path.len()).join(".");
                let message = format!("`{twice}` is given two values.");
                return Err(SparkError::new("COLUMN_ASSIGNED_TWICE", message));
            }
            earlier.push(path);
            new = Some(match &path[1..] {
                [] => stored(value.clone(), field),
                fields => {
                    let base = new.unwrap_or_else(|| old.clone()).into();
                    let (path, part) = nested_field(field, fields)?;
                    let value = Some(stored(value.clone(), part).into());
                    ExpressionKind::UpdateField { base, path, value }.into()
                }
            });
        }
        Ok(new)
    }
}
