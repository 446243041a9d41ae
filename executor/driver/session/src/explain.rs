//! What can be said of a query without running it.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock};

use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_expr::{LogicalPlan, TableScan};
use firesteel_sql::plan::{Custom, Operation, RangeTable, RecursiveTable};
use firesteel_sql::{Frame, Result, check_size};
use firesteel_storage::ScanLeaf;
use regex::{Captures, Regex};

use crate::Run;
use crate::cache::CACHED_SCAN;

fn for_each_node(plan: &LogicalPlan, visit: &mut dyn FnMut(&LogicalPlan)) -> Result<()> {
    plan.apply_with_subqueries(|node| {
        visit(node);
        if let LogicalPlan::TableScan(scan) = node
            && let Some(table) = RecursiveTable::of(scan)
        {
            for_each_node(&table.anchor, visit)?;
            for_each_node(&table.step, visit)?;
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(())
}

fn files_of(scan: &TableScan) -> Option<Vec<String>> {
    ScanLeaf::source_of(scan)?.files()
}

impl Run<'_> {
    /// Joins are ordered and placed while the query runs, so no plan shows how.
    pub fn explain(&self, frame: &Frame, extended: bool) -> Result<String> {
        let (plan, cache) = (frame.query()?.plan, self.caches());
        check_size(&plan, |_| !extended)?;
        let analysed = extended.then(|| format!("== Analyzed Logical Plan ==\n{plan}\n\n"));
        let optimised = self.optimise(plan, &cache)?.to_string();
        let optimised = optimised.replace(
            &format!("TableScan: {CACHED_SCAN}"),
            &format!("InMemoryTableScan: {CACHED_SCAN}"),
        );
        Ok(format!("{}== Optimized Logical Plan ==\n{optimised}", analysed.unwrap_or_default()))
    }

    /// The addresses of the files of the tables that a DataFrame reads, as `inputFiles()` gives
    /// them.
    pub fn input_files(&self, frame: &Frame) -> Result<BTreeSet<String>> {
        check_size(&frame.plan, |_| false)?;
        let mut files = BTreeSet::new();
        for_each_node(&self.refreshed(frame.plan.clone())?, &mut |node| {
            if let LogicalPlan::TableScan(scan) = node {
                files.extend(files_of(scan).into_iter().flatten());
            }
        })?;
        Ok(files)
    }

    /// Equal for plans that differ only in their columns' names.
    pub fn fingerprint(&self, frame: &Frame) -> Result<u64> {
        check_size(&frame.plan, |_| false)?;
        static NAME: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r#"Utf8View\(".*?"\)|(\w*#\d+)"#).ok());
        let (plan, mut hasher) = (self.optimise(frame.query()?.plan, &[])?, DefaultHasher::new());
        let mut text = plan.to_string();
        for_each_node(&plan, &mut |node| match node {
            LogicalPlan::TableScan(scan) => {
                let _ = match (RangeTable::of(scan), files_of(scan)) {
                    (Some(range), _) => write!(text, "{range:?}"),
                    (_, Some(files)) => write!(text, "{files:?}"),
                    _ if let Some(recursive) = RecursiveTable::of(scan) => {
                        write!(
                            text,
                            "{}{}{:?}",
                            recursive.anchor, recursive.step, recursive.max_levels
                        )
                    }
                    _ => write!(text, "{:p}", Arc::as_ptr(&scan.source).cast::<()>()),
                };
            }
            // The text shows only their first rows.
            LogicalPlan::Values(values) => values.values.hash(&mut hasher),
            _ if let Some(Custom { operation: Operation::Python(work), .. }) = Custom::of(node) => {
                work.call.function.command.hash(&mut hasher)
            }
            _ => {}
        })?;
        let mut names = std::collections::HashMap::new();
        let number = |found: &Captures| match found.get(1) {
            Some(name) => {
                let next = names.len();
                format!("#{}", names.entry(name.as_str().to_owned()).or_insert(next))
            }
            None => found[0].to_owned(),
        };
        NAME.as_ref().map(|name| name.replace_all(&text, number)).hash(&mut hasher);
        Ok(hasher.finish())
    }
}
