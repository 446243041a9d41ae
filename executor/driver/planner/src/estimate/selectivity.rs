//! The share of rows that a predicate keeps.

use arrow::datatypes::DataType;
use datafusion_common::ScalarValue;
use datafusion_expr::utils::split_conjunction;
use datafusion_expr::{BinaryExpr, Expr, Operator};

use super::Estimate;

/// The customary guesses where statistics say nothing.
const EQUAL: f64 = 0.1;
const OTHER: f64 = 1.0 / 3.0;

impl Estimate {
    pub(crate) fn filter(mut self, predicates: &[Expr]) -> Self {
        for conjunct in predicates.iter().flat_map(split_conjunction) {
            let share = self.share(conjunct);
            self.rows *= share;
            // The bounds move, so that the two ends of a range do not count as independent.
            if let Some((name, operator, value)) = comparison(conjunct)
                && let Some(column) = self.columns.get_mut(name)
                && let Some((min, max)) = &mut column.bounds
            {
                match operator {
                    Operator::Gt | Operator::GtEq => *min = min.max(value),
                    Operator::Lt | Operator::LtEq => *max = max.min(value),
                    _ => {}
                }
                column.distinct = (column.distinct * share).max(1.0);
            }
        }
        self
    }

    #[recursive::recursive]
    fn share(&self, predicate: &Expr) -> f64 {
        let share = match predicate {
            Expr::Not(inner) => 1.0 - self.share(inner),
            Expr::IsNotNull(_) => 1.0,
            Expr::IsNull(_) => EQUAL,
            Expr::Like(like) => negated(EQUAL, like.negated),
            Expr::InList(list) => {
                negated((list.list.len() as f64 * self.equal(&list.expr)).min(0.9), list.negated)
            }
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => match op {
                Operator::And => self.share(left) * self.share(right),
                Operator::Or => 1.0 - (1.0 - self.share(left)) * (1.0 - self.share(right)),
                Operator::Eq => self.equal(left),
                Operator::NotEq => 1.0 - self.equal(left),
                _ => self.range(predicate).unwrap_or(OTHER),
            },
            _ => OTHER,
        };
        share.clamp(1e-6, 1.0)
    }

    fn equal(&self, expr: &Expr) -> f64 {
        let column = expr.try_as_col().map(|column| self.column(&column.name));
        column
            .filter(|column| column.bounds.is_some())
            .map_or(EQUAL, |column| 1.0 / column.distinct)
    }

    fn range(&self, predicate: &Expr) -> Option<f64> {
        let (name, operator, value) = comparison(predicate)?;
        let (min, max) = self.column(name).bounds.filter(|(min, max)| min < max)?;
        let below = (value - min) / (max - min);
        let share = match operator {
            Operator::Lt | Operator::LtEq => below,
            Operator::Gt | Operator::GtEq => 1.0 - below,
            _ => return None,
        };
        share.is_finite().then_some(share.max(0.001))
    }
}

fn negated(share: f64, negate: bool) -> f64 {
    if negate { 1.0 - share } else { share }
}

/// A predicate of the form `column operator number`.
fn comparison(predicate: &Expr) -> Option<(&str, Operator, f64)> {
    let Expr::BinaryExpr(BinaryExpr { left, op, right }) = predicate else { return None };
    Some((&left.try_as_col()?.name, *op, number(right.as_literal()?)?))
}

/// A value's place on its type's number line, in that type's smallest steps.
pub(super) fn number(value: &ScalarValue) -> Option<f64> {
    match value {
        ScalarValue::Date32(days) => days.map(f64::from),
        ScalarValue::TimestampMicrosecond(micros, _) => micros.map(|micros| micros as f64),
        ScalarValue::Decimal128(unscaled, ..) => unscaled.map(|unscaled| unscaled as f64),
        _ if value.data_type().is_numeric() => match value.cast_to(&DataType::Float64) {
            Ok(ScalarValue::Float64(number)) => number.filter(|number| number.is_finite()),
            _ => None,
        },
        _ => None,
    }
}
