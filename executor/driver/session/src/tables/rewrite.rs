//! Changes rows by writing their files again, for any format whose rows can change.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::Fields;
use datafusion_common::DataFusionError;
use firesteel_sql::tree::{
    DataSource, Expression, ExpressionKind, FrameOperation, Relation, RelationKind,
};
use firesteel_sql::{Frame, Position, Result, compose, parse_expression};
use firesteel_storage::table::{RewrittenFiles, Rows, TableWrite};

use super::conform::Rules;
use super::handle::{Layout, Listed};
use super::held::without;
use super::read::relation;
use super::save::Committer;
use crate::Run;

/// The column of a target's rows that says where they lie.
pub(super) const FILE: &str = "__file";
const MISMATCH: &str = "REPLACE_WHERE_MISMATCH";

/// Some or all files of the table that a statement changes.
pub(super) struct Target<'a> {
    pub columns: &'a Fields,
    pub files: Rows,
}

impl Target<'_> {
    /// The table's columns, and then [`FILE`].
    pub fn rows(&self) -> Relation {
        let layout = Layout { columns: self.columns.clone(), partitioned_by: Vec::new() };
        let listed = Listed::new(self.files.clone(), layout);
        relation(Arc::clone(&listed.leaf), &listed, Some(FILE))
    }

    pub fn only(&self, paths: &HashSet<String>) -> Result<Self> {
        Ok(Self { files: self.files.only_files(paths)?, columns: self.columns })
    }
}

impl Run<'_> {
    /// Commits `rows`, which have the write's columns, in place of the rows that meet `condition`.
    pub(super) fn replace_where(
        &self,
        table: &DataSource,
        write: Box<dyn TableWrite>,
        (columns, files): (Fields, Rows),
        (rows, condition): (&Arc<Frame>, Expression),
        committer: Committer,
    ) -> Result<()> {
        let touched_in = |files| {
            let all = Target { columns: &columns, files }.rows();
            self.files_of(all.then(FrameOperation::Filter(condition.clone())))
        };
        let paths = touched_in(files.clone())?;
        let touched = Target { columns: &columns, files }.only(&paths)?;
        let others = without(touched.rows(), condition.clone())?;
        let others = self.analyse(others.select((0..columns.len()).map(Expression::column)))?;
        let kept =
            self.conformed(&others, write.columns().unwrap_or(&columns), Rules::UNCHANGED)?;
        let mismatch = self.format(table)?.condition(MISMATCH).unwrap_or(MISMATCH);
        let message = "A row does not meet the condition of replaceWhere.";
        let failure = ExpressionKind::Failure { condition: mismatch, message }.into();
        let check = compose("CASE WHEN :a THEN true ELSE :b END", [condition.clone(), failure])?;
        let checked = rows.relation().then(FrameOperation::Filter(check));
        let all = self.analyse(Relation::union(vec![kept.relation(), checked]))?;
        let is_affected_by =
            &|added| Ok(!touched_in(added).map_err(DataFusionError::from)?.is_empty());
        let rewritten = RewrittenFiles { paths, is_affected_by };
        self.finish_write(table, write, Some(&all), Some(rewritten), committer)
    }

    /// The files that a target's rows come from.
    pub(super) fn files_of(&self, rows: Relation) -> Result<HashSet<String>> {
        let path = parse_expression(&format!("{FILE}.file_path"), Position::NOWHERE)?;
        let paths = self.analyse(RelationKind::Distinct(rows.select([path]).into()).into())?;
        let batches = self.collect(&paths)?;
        let paths = batches.iter().flat_map(|batch| batch.column(0).as_string_view());
        Ok(paths.flatten().map(str::to_owned).collect())
    }
}
