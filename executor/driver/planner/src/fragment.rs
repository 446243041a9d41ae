//! The part of a stage that is planned so far: narrow operators over scans and finished shuffles.

use std::any::Any;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion_common::{DFSchema, Result};
use datafusion_expr::{Expr, ident};
use datafusion_physical_expr::expressions::col;
use datafusion_physical_plan::ExecutionPlan;
use datafusion_physical_plan::filter::FilterExec;
use datafusion_physical_plan::limit::LocalLimitExec;
use datafusion_physical_plan::projection::ProjectionExec;
use firesteel_jobs::{Dependency, Determinism, Repeatability};
use firesteel_stage::{Step, StepExec};

use crate::estimate::Estimate;
use crate::exchange::Stored;
use crate::tree::Name;
pub(crate) use firesteel_functions::physical;

#[derive(Clone)]
pub(crate) struct Fragment {
    pub(crate) plan: Arc<dyn ExecutionPlan>,
    pub(crate) estimate: Estimate,
    pub(crate) lineage: Lineage,
    pub(crate) layout: Option<Layout>,
    /// Set while the fragment does nothing but read columns of this shuffle.
    pub(crate) stored: Option<Stored>,
}

/// What a fragment reads, and whether running it again gives the same.
#[derive(Clone, Default)]
pub(crate) struct Lineage {
    pub(crate) dependencies: Vec<Dependency>,
    /// For each partition, or empty.
    pub(crate) input_bytes: Vec<u64>,
    /// What its broadcast hash tables take on an executor.
    pub(crate) table_bytes: usize,
    /// What computing a partition again gives. Shuffles keep it, since blocks are read in order.
    pub(crate) repeatability: Repeatability,
    pub(crate) barrier: bool,
    /// The owners of the files that it reads, which go when they are dropped.
    pub(crate) sources: Vec<Arc<dyn Any + Send + Sync>>,
}

impl Lineage {
    pub(crate) fn add(&mut self, other: Self) {
        self.dependencies.extend(other.dependencies);
        self.input_bytes.iter_mut().zip(other.input_bytes).for_each(|(sum, bytes)| *sum += bytes);
        self.table_bytes += other.table_bytes;
        self.repeatability = self.repeatability.max(other.repeatability);
        self.barrier |= other.barrier;
        self.sources.extend(other.sources);
    }

    /// Notes a source or an operator that behaves so when it runs again.
    pub(crate) fn apply(&mut self, step: Determinism) {
        self.repeatability = self.repeatability.after(step);
    }

    /// Notes that the expression is computed, which may give another value each time.
    pub(crate) fn evaluate(&mut self, expr: &Expr) {
        if self.repeatability != Repeatability::Unrepeatable && expr.is_volatile() {
            self.apply(Determinism::Indeterminate);
        }
    }
}

/// Rows lie in partitions by the hash of some columns.
#[derive(Clone)]
pub(crate) struct Layout {
    /// For each key, columns that are equal to it. They need not all be present.
    pub(crate) keys: Vec<Vec<Name>>,
    pub(crate) reduces: u32,
    /// Partition `i` has the hash buckets from `bounds[i]` to `bounds[i + 1]`.
    pub(crate) bounds: Vec<u32>,
}

impl Layout {
    /// For each of the layout's keys, its position in `columns`.
    pub(crate) fn positions_in(&self, columns: &[Name]) -> Option<Vec<usize>> {
        self.keys.iter().map(|equal| columns.iter().position(|name| equal.contains(name))).collect()
    }
}

impl Fragment {
    pub(crate) fn new(plan: Arc<dyn ExecutionPlan>, estimate: Estimate, lineage: Lineage) -> Self {
        Self { plan, estimate, lineage, layout: None, stored: None }
    }

    pub(crate) fn schema(&self) -> SchemaRef {
        self.plan.schema()
    }

    pub(crate) fn logical_schema(&self) -> Result<DFSchema> {
        DFSchema::try_from(self.schema())
    }

    pub(crate) fn names(&self) -> Vec<Name> {
        self.schema().fields().iter().map(|field| field.name().clone()).collect()
    }

    pub(crate) fn partitions(&self) -> usize {
        self.plan.properties().partitioning.partition_count()
    }

    /// Whether rows with equal `keys` are sure to lie in one partition.
    pub(crate) fn is_grouped_by(&self, keys: &[Name]) -> bool {
        self.partitions() == 1 || self.is_placed_by(keys)
    }

    /// Whether rows lie by the hash of some of `keys`.
    pub(crate) fn is_placed_by(&self, keys: &[Name]) -> bool {
        self.layout.as_ref().is_some_and(|layout| layout.positions_in(keys).is_some())
    }

    /// Puts an operator on top that leaves rows in their partitions.
    pub(crate) fn under(self, plan: Arc<dyn ExecutionPlan>) -> Self {
        Self { plan, stored: None, ..self }
    }

    /// Drops every column but these. Their order is open.
    pub(crate) fn keep(mut self, names: &[Name]) -> Result<Self> {
        let schema = self.schema();
        if schema.fields().len() > names.len() {
            // A projection over another costs DataFusion the square of its width to build.
            let below = self.plan.downcast_ref::<ProjectionExec>();
            let value = |name: &Name| match below {
                Some(below) => Ok(Arc::clone(&below.expr()[schema.index_of(name)?].expr)),
                None => col(name, &schema),
            };
            let columns = names.iter().map(|name| Ok((value(name)?, name.clone())));
            let columns = columns.collect::<Result<Vec<_>>>()?;
            let input = Arc::clone(below.map_or(&self.plan, ProjectionExec::input));
            self.plan = Arc::new(ProjectionExec::try_new(columns, input)?);
        }
        self.estimate = self.estimate.keep(names);
        Ok(self)
    }

    /// Makes exactly these columns, in order.
    pub(crate) fn select(
        mut self,
        columns: impl IntoIterator<Item = (Name, Expr)>,
    ) -> Result<Self> {
        let schema = self.logical_schema()?;
        let columns = columns.into_iter().map(|(name, expr)| {
            self.lineage.evaluate(&expr);
            Ok((physical(&expr, &schema)?, name))
        });
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let plan = ProjectionExec::try_new(columns, Arc::clone(&self.plan))?;
        Ok(self.under(Arc::new(plan)))
    }

    /// Makes the columns `new` from the columns `old`, in order.
    pub(crate) fn rename(self, old: &[Name], new: &[Name]) -> Result<Self> {
        self.select(new.iter().cloned().zip(old.iter().map(ident)))
    }

    pub(crate) fn add_columns(self, computed: &[(Name, Expr)]) -> Result<Self> {
        let present = self.names().into_iter().map(|name| (name.clone(), ident(name)));
        self.select(present.chain(computed.iter().cloned()))
    }

    /// The same rows, with `names` for its columns in order.
    pub(crate) fn relabel(self, names: &[Name]) -> Result<Self> {
        let old = self.names();
        let estimate = Estimate::of_union([(&self.estimate, &old)].into_iter(), names);
        match &self.stored {
            Some(stored) => stored.relabelled(names, estimate).read_by_maps(self.partitions()),
            None => Ok(Self { estimate, layout: None, ..self.rename(&old, names)? }),
        }
    }

    pub(crate) fn positions(&self, names: &[Name]) -> Result<Vec<u32>> {
        let schema = self.schema();
        names.iter().map(|name| Ok(schema.index_of(name)? as u32)).collect()
    }

    /// Puts a step on top that adds columns, or with `keeps_input` unset has only those.
    pub(crate) fn step(self, step: Step, keeps_input: bool, made: &[(Name, DataType)]) -> Self {
        let mut fields = if keeps_input { self.schema().fields().to_vec() } else { Vec::new() };
        fields.extend(
            made.iter().map(|(name, data_type)| Field::new(name, data_type.clone(), true).into()),
        );
        let plan =
            StepExec::plan(step, Arc::new(Schema::new(fields)), Some(Arc::clone(&self.plan)));
        self.under(plan)
    }

    pub(crate) fn filter(mut self, predicate: &Expr) -> Result<Self> {
        self.lineage.evaluate(predicate);
        let predicate = physical(predicate, &self.logical_schema()?)?;
        let plan = FilterExec::try_new(predicate, Arc::clone(&self.plan))?;
        Ok(self.under(Arc::new(plan)))
    }

    /// Keeps the first `rows` of each partition.
    pub(crate) fn first_of_each(self, rows: usize) -> Self {
        let plan = LocalLimitExec::new(Arc::clone(&self.plan), rows);
        self.under(Arc::new(plan))
    }
}
