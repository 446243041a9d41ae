//! Lowers joins, and gathers neighbouring inner joins into one node.

use datafusion_common::tree_node::TreeNode;
use datafusion_common::{JoinType, NullEquality, Result};
use datafusion_expr::utils::split_conjunction_owned;
use datafusion_expr::{Expr, ident};
use itertools::Itertools;

use super::{Lowered, Lowering, Scope, filtered, with_computed};
use crate::tree::{InnerJoins, Join, Name, Node, Op};

impl Lowering<'_> {
    pub(super) fn join(&mut self, join: &datafusion_expr::Join) -> Result<Lowered> {
        let (left, right) = (self.lower(&join.left)?, self.lower(&join.right)?);
        let both = join.left.schema().join(join.right.schema())?;
        let scope = Scope { schema: &both, names: [&left.names[..], &right.names].concat() };
        let filter = join.filter.as_ref().map(|filter| self.expr(filter, &scope)).transpose()?;

        let mut sides = [left.node, right.node];
        let mut keys = Vec::new();
        for (left_key, right_key) in &join.on {
            let [left, right] = sides;
            let (left, left_key) = self.key(left, self.expr(left_key, &scope)?)?;
            let (right, right_key) = self.key(right, self.expr(right_key, &scope)?)?;
            sides = [left, right];
            keys.push([left_key, right_key]);
        }

        let mark = self.fresh("mark");
        let mut kind = join.join_type;
        let names = match kind {
            JoinType::LeftSemi | JoinType::LeftAnti => left.names,
            JoinType::RightSemi | JoinType::RightAnti => right.names,
            JoinType::LeftMark => [left.names, vec![mark.clone()]].concat(),
            JoinType::RightMark => [right.names, vec![mark.clone()]].concat(),
            _ => scope.names,
        };
        if let JoinType::Right | JoinType::RightSemi | JoinType::RightAnti | JoinType::RightMark =
            kind
        {
            kind = kind.swap();
            sides.reverse();
            keys.iter_mut().for_each(|pair| pair.reverse());
        }

        let nulls_match = join.null_equality == NullEquality::NullEqualsNull;
        let op = if kind == JoinType::Inner && (!nulls_match || keys.is_empty()) {
            Op::InnerJoins(gather(sides, keys, filter))
        } else {
            let not_in_keys = if join.null_aware { join.null_aware_value_keys.max(1) } else { 0 };
            Op::Join(Box::new(sides), Join { kind, keys, filter, nulls_match, mark, not_in_keys })
        };
        Ok(Lowered { node: Node::new(op, vec![]), names })
    }

    /// The node with a column that holds the key.
    fn key(&mut self, mut node: Node, key: Expr) -> Result<(Node, Name)> {
        if let Expr::Column(column) = key {
            return Ok((node, column.name));
        }
        let name = self.fresh("key");
        // Computed above inner joins, the key would fix their order. Computed below them, a function
        // might fail on a row that they drop, so it goes there only to avoid a cross product.
        let may_fail = key.exists(|expr| Ok(matches!(expr, Expr::ScalarFunction(_))))?;
        if let Op::InnerJoins(joins) = &mut node.op
            && (!may_fail || !joins.is_connected())
            && let Some(owner) = joins
                .inputs
                .iter()
                .position(|input| key.column_refs().iter().all(|column| input.has(&column.name)))
        {
            let input = with_computed(joins.inputs.remove(owner), vec![(name.clone(), key)]);
            joins.inputs.insert(owner, input);
            node.columns.push(name.clone());
            return Ok((node, name));
        }
        Ok((with_computed(node, vec![(name.clone(), key)]), name))
    }
}

fn gather(sides: [Node; 2], keys: Vec<[Name; 2]>, filter: Option<Expr>) -> InnerJoins {
    let mut joins = InnerJoins::default();
    for side in sides {
        match side.op {
            Op::InnerJoins(below) => {
                joins.inputs.extend(below.inputs);
                joins.classes.extend(below.classes);
                joins.predicates.extend(below.predicates);
            }
            _ => joins.inputs.push(side),
        }
    }
    keys.into_iter().for_each(|pair| joins.equate(pair));
    joins.predicates.extend(filter.into_iter().flat_map(split_conjunction_owned));
    joins
}

impl InnerJoins {
    fn equate(&mut self, pair: [Name; 2]) {
        let related =
            self.classes.extract_if(.., |class| pair.iter().any(|key| class.contains(key)));
        let mut class = related.flatten().chain(pair.clone()).unique().collect_vec();
        // Two columns of one input are compared there, and one of them stands for both.
        let compare_within = |mut input: Node| {
            let equal = class.iter().filter(|column| input.has(column)).cloned().collect_vec();
            for other in equal.iter().skip(1) {
                input = filtered(input, ident(&equal[0]).eq(ident(other)));
                class.retain(|column| column != other);
            }
            input
        };
        self.inputs = self.inputs.drain(..).map(compare_within).collect();
        self.classes.push(class);
    }

    fn is_connected(&self) -> bool {
        let touches = |input: &Node, class: &[Name]| class.iter().any(|column| input.has(column));
        let mut apart = self.inputs.iter().collect_vec();
        let mut reached = apart.pop().into_iter().collect_vec();
        while let Some(input) = reached.pop() {
            for class in self.classes.iter().filter(|class| touches(input, class)) {
                reached.extend(apart.extract_if(.., |other| touches(other, class)));
            }
        }
        apart.is_empty()
    }
}
