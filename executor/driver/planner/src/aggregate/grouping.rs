//! An aggregation together with the columns that are computed just below it.

use std::collections::HashSet;

use datafusion_common::Result;
use datafusion_expr::Expr;
use itertools::Itertools;

use crate::fragment::Fragment;
use crate::tree::{Name, Node, Op, Unary};

/// A longer chain of projections is planned on its own, which drops each column after its last use.
const MAX_LAYERS: usize = 4;

#[derive(Clone)]
pub(super) struct Grouping<'a> {
    pub(super) source: &'a Node,
    /// From the source up. A column needs only those of earlier layers.
    pub(super) layers: Vec<Vec<(Name, Expr)>>,
    pub(super) keys: Vec<Name>,
    pub(super) aggregates: Vec<(Name, Expr)>,
}

pub(super) fn columns_in<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<Name> {
    let columns = exprs.into_iter().flat_map(Expr::column_refs);
    columns.map(|column| column.name.clone()).sorted().dedup().collect()
}

impl<'a> Grouping<'a> {
    pub(super) fn new(mut source: &'a Node, keys: &[Name], aggregates: &[(Name, Expr)]) -> Self {
        let mut layers = Vec::new();
        while let Op::Unary(input, Unary::Compute(computed)) = &source.op
            && layers.len() < MAX_LAYERS
        {
            layers.insert(0, computed.clone());
            source = input;
        }
        Self { source, layers, keys: keys.to_vec(), aggregates: aggregates.to_vec() }
    }

    pub(super) fn arguments(&self) -> Vec<Name> {
        columns_in(self.aggregates.iter().map(|(_, call)| call))
    }

    pub(super) fn is_repeatable(&self) -> bool {
        self.layers.iter().flatten().chain(&self.aggregates).all(|(_, expr)| !expr.is_volatile())
    }

    /// What must be computed for the `wanted` columns if those `present` need not be, and the
    /// columns that this starts from.
    fn recipe(&self, wanted: &[Name], present: &[Name]) -> (Vec<Vec<(Name, Expr)>>, Vec<Name>) {
        let (mut layers, mut needed) =
            (Vec::new(), HashSet::<_>::from_iter(wanted.iter().cloned()));
        for layer in self.layers.iter().rev() {
            let used =
                layer.iter().filter(|(name, _)| !present.contains(name) && needed.remove(name));
            let used = used.cloned().collect_vec();
            needed.extend(columns_in(used.iter().map(|(_, expr)| expr)));
            layers.extend((!used.is_empty()).then_some(used));
        }
        layers.reverse();
        (layers, needed.into_iter().sorted().collect())
    }

    pub(super) fn recipe_for_arguments(&self) -> impl PartialEq + use<'a> {
        self.recipe(&self.arguments(), &[])
    }

    /// The source's columns that these are made of.
    pub(super) fn origins(&self, columns: &[Name]) -> Vec<Name> {
        self.recipe(columns, &[]).1
    }

    /// Adds those of the `wanted` columns that the rows lack.
    pub(super) fn compute(&self, mut rows: Fragment, wanted: &[Name]) -> Result<Fragment> {
        for layer in self.recipe(wanted, &rows.names()).0 {
            rows = rows.add_columns(&layer)?;
            rows.estimate = rows.estimate.after(&Unary::Compute(layer));
        }
        Ok(rows)
    }
}
