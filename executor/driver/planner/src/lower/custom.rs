//! Lowers the operators that DataFusion has no node for.

use datafusion_common::{Result, internal_err};
use firesteel_sql::plan::{self, Operation, PythonMode, PythonWork};
use itertools::Itertools;

use super::{Lowering, Scope, over};
use crate::tree::{Custom, Name, Node, Op, Unary};

impl Lowering<'_> {
    pub(super) fn custom(
        &mut self,
        logical: &plan::Custom,
        node: Node,
        scope: Scope,
    ) -> Result<(Node, Vec<Name>)> {
        let made =
            logical.made.iter().map(|(name, to)| (self.fresh(name), to.clone())).collect_vec();
        let passed = scope.names.iter().filter(|_| logical.operation.keeps_input());
        let names = passed.chain(made.iter().map(|(name, _)| name)).cloned().collect();
        let exprs: Vec<_> =
            logical.arguments.iter().map(|expr| self.expr(expr, &scope)).try_collect()?;
        // Functions that do not need each other's results share a worker.
        let shares = matches!(&node.op, Op::Unary(input, Unary::Custom(below)) if shareable(&below.operation).is_some()
            && exprs.iter().flat_map(|expr| expr.column_refs()).all(|column| input.has(&column.name)));
        if let Some(work) = shareable(&logical.operation).filter(|_| shares) {
            let Op::Unary(input, Unary::Custom(mut below)) = node.op else {
                return internal_err!("no function is below");
            };
            let (input, arguments) = self.columns(*input, &logical.arguments, &scope)?;
            below.arguments.extend(arguments);
            below.made.extend(made);
            below.companions.push(work.clone());
            return Ok((over(input, Unary::Custom(below)), names));
        }
        let (node, arguments) = self.columns(node, &logical.arguments, &scope)?;
        let custom = Custom {
            operation: logical.operation.clone(),
            arguments,
            made,
            companions: Vec::new(),
        };
        Ok((over(node, Unary::Custom(custom)), names))
    }
}

fn shareable(operation: &Operation) -> Option<&PythonWork> {
    match operation {
        Operation::Python(work)
            if work.mode == PythonMode::Scalar && !work.call.function.takes_iterator() =>
        {
            Some(work)
        }
        _ => None,
    }
}
