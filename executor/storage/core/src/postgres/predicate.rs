//! The part of a scan's filter that the server can apply. The scan applies all of it again.

use arrow::datatypes::DataType;
use datafusion_common::ScalarValue;
use datafusion_expr::Operator;
use datafusion_physical_expr::PhysicalExpr;
use datafusion_physical_expr::expressions::{
    BinaryExpr, Column, InListExpr, IsNotNullExpr, IsNullExpr, Literal,
};
use firesteel_functions::{Zone, text, types};

use super::read::Stored;

/// More would near the protocol's limit.
const MAX_VALUES: usize = 10_000;

pub struct Conditions<'a> {
    pub columns: &'a [Stored],
    /// Every value is bound as text.
    pub values: Vec<String>,
}

impl Conditions<'_> {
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
        if let Some(list) = filter.downcast_ref::<InListExpr>().filter(|own| !own.negated()) {
            let column = self.column(&**list.expr())?.clone();
            let values = list
                .list()
                .iter()
                .map(|own| self.bind(&column, own.downcast_ref::<Literal>()?.value()));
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

    fn column(&self, expr: &dyn PhysicalExpr) -> Option<&Stored> {
        self.columns.get(expr.downcast_ref::<Column>()?.index()).filter(|own| own.compares_alike)
    }

    pub fn bind(&mut self, column: &Stored, value: &ScalarValue) -> Option<String> {
        let zone = column.zone.unwrap_or(Zone::UTC);
        let spelt =
            text::to_strings(&value.to_array().ok()?, zone).ok()?.iter().next()??.to_owned();
        let (cast, spelt) = match &column.decoded {
            _ if self.values.len() >= MAX_VALUES || spelt.contains('\0') => return None,
            DataType::Date32 | DataType::Timestamp(..)
                if spelt.starts_with(['+', '-']) || spelt.starts_with("0000") =>
            {
                return None;
            }
            DataType::Timestamp(_, Some(_)) => ("timestamptz".to_owned(), spelt + "Z"),
            DataType::Decimal128(..) => ("numeric".to_owned(), spelt),
            DataType::Int16 | DataType::Int32 => ("int8".to_owned(), spelt),
            DataType::BinaryView | DataType::List(_) => return None,
            other => (super::encode::sql_type(other)?, spelt),
        };
        self.values.push(spelt);
        Some(format!("${}::text::{cast}", self.values.len()))
    }
}
