//! The part of a scan's filter that the server can apply. The scan applies all of it again.

use datafusion_common::ScalarValue;
use datafusion_expr::Operator;
use datafusion_physical_expr::PhysicalExpr;
use datafusion_physical_expr::expressions::{
    BinaryExpr, Column, InListExpr, IsNotNullExpr, IsNullExpr, Literal,
};
use firesteel_functions::{Zone, text, types};

use crate::dialect::{Dialect, Parameter};
use crate::read;

/// More would near a protocol's limit.
const MAX_VALUES: usize = 10_000;

/// Writes the conditions of one statement, and gathers their parameters.
pub struct Conditions<'a> {
    dialect: &'a dyn Dialect,
    columns: &'a [read::Column],
    /// Every value is bound as text.
    pub values: Vec<String>,
}

impl<'a> Conditions<'a> {
    pub fn new(dialect: &'a dyn Dialect, columns: &'a [read::Column]) -> Self {
        Self { dialect, columns, values: Vec::new() }
    }

    /// A condition that holds for every row that passes the filter.
    pub fn implied_by(&mut self, filter: &dyn PhysicalExpr) -> Option<String> {
        let before = self.values.len();
        let condition = self.translate(filter);
        if condition.is_none() {
            self.values.truncate(before);
        }
        condition
    }

    fn translate(&mut self, filter: &dyn PhysicalExpr) -> Option<String> {
        if let Some(test) = filter.downcast_ref::<IsNullExpr>() {
            return Some(format!("{} IS NULL", self.column(&**test.arg())?.selected));
        }
        if let Some(test) = filter.downcast_ref::<IsNotNullExpr>() {
            return Some(format!("{} IS NOT NULL", self.column(&**test.arg())?.selected));
        }
        if let Some(list) = filter.downcast_ref::<InListExpr>().filter(|list| !list.negated()) {
            let column = self.column(&**list.expr())?.clone();
            let values = list
                .list()
                .iter()
                .map(|item| self.bind(&column, item.downcast_ref::<Literal>()?.value()));
            return Some(format!(
                "{} IN ({})",
                column.selected,
                values.collect::<Option<Vec<_>>>()?.join(", ")
            ));
        }
        let binary = filter.downcast_ref::<BinaryExpr>()?;
        let (left, right) = (&**binary.left(), &**binary.right());
        match *binary.op() {
            Operator::Or => {
                Some(format!("({} OR {})", self.translate(left)?, self.translate(right)?))
            }
            Operator::And => match (self.implied_by(left), self.implied_by(right)) {
                (Some(left), Some(right)) => Some(format!("({left} AND {right})")),
                (left, right) => left.or(right),
            },
            operator @ (Operator::Eq
            | Operator::NotEq
            | Operator::Lt
            | Operator::LtEq
            | Operator::Gt
            | Operator::GtEq) => {
                let (column, operator, value) = match self.column(left) {
                    Some(column) => (column.clone(), operator, right),
                    None => (self.column(right)?.clone(), operator.swap()?, left),
                };
                // The server orders text by a collation of its own.
                (operator == Operator::Eq || column.shown != types::STRING).then_some(())?;
                Some(format!(
                    "{} {operator} {}",
                    column.selected,
                    self.bind(&column, value.downcast_ref::<Literal>()?.value())?
                ))
            }
            _ => None,
        }
    }

    fn column(&self, expr: &dyn PhysicalExpr) -> Option<&read::Column> {
        let column = self.columns.get(expr.downcast_ref::<Column>()?.index());
        column.filter(|column| column.compares_alike)
    }

    /// The SQL for a value of the column. `None` if the server cannot be given it.
    pub fn bind(&mut self, column: &read::Column, value: &ScalarValue) -> Option<String> {
        let number = Some(self.values.len() + 1).filter(|number| *number <= MAX_VALUES)?;
        let printed =
            text::to_strings(&value.to_array().ok()?, column.zone.unwrap_or(Zone::UTC)).ok()?;
        let printed = printed.iter().next()??.to_owned();
        let Parameter { sql, value } = self.dialect.parameter(number, &column.decoded, printed)?;
        self.values.push(value);
        Some(sql)
    }
}
