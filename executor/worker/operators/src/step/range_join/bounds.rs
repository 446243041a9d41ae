//! Finds the two inequalities in a join's condition by which the build side can be searched.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, new_null_array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, Schema};
use datafusion_common::{JoinSide, Result, ScalarValue};
use datafusion_expr::Operator;
use datafusion_physical_expr::expressions::{BinaryExpr, CaseExpr, Literal};
use datafusion_physical_expr::utils::collect_columns;
use datafusion_physical_expr::{PhysicalExpr, split_conjunction};
use datafusion_physical_plan::joins::utils::JoinFilter;
use firesteel_stage::block::with_columns;
use itertools::Itertools;

type Expr = Arc<dyn PhysicalExpr>;

/// A pair of rows can match only if the build row's first value is at most the probe row's first,
/// and its second at least the probe row's second. `x BETWEEN lo AND hi` says so with `x` on either
/// side, and so does an overlap of two intervals.
pub(super) struct Bounds {
    filter: JoinFilter,
    build: [Expr; 2],
    probe: [Expr; 2],
}

/// Conditions that hold wherever `condition` does.
fn implied(condition: &Expr) -> Vec<&Expr> {
    fn unguarded(part: &Expr) -> Vec<&Expr> {
        // One that may fail stands in a `CASE` whose other results are not true.
        let Some(case) = part.downcast_ref::<CaseExpr>() else { return vec![part] };
        let is_not_true = |result: &Expr| {
            let constant = result.downcast_ref::<Literal>().map(Literal::value);
            constant.is_some_and(|value| value.is_null() || *value == ScalarValue::from(false))
        };
        let results = case.when_then_expr().iter().map(|(_, then)| then).chain(case.else_expr());
        results.filter(|result| !is_not_true(result)).exactly_one().map_or(Vec::new(), implied)
    }
    split_conjunction(condition).into_iter().flat_map(unguarded).collect()
}

impl Bounds {
    pub(super) fn of(filter: &JoinFilter) -> Option<Self> {
        let side = |expr: &Expr| {
            let sides = collect_columns(expr)
                .into_iter()
                .map(|column| filter.column_indices()[column.index()].side);
            let is_flat =
                expr.data_type(filter.schema()).is_ok_and(|data_type| !data_type.is_nested());
            sides.dedup().exactly_one().ok().filter(|_| is_flat)
        };
        let (mut at_most, mut at_least) = (None, None);
        for condition in implied(filter.expression()) {
            let Some(comparison) = condition.downcast_ref::<BinaryExpr>() else { continue };
            let (less, greater) = match comparison.op() {
                Operator::Lt | Operator::LtEq => (comparison.left(), comparison.right()),
                Operator::Gt | Operator::GtEq => (comparison.right(), comparison.left()),
                _ => continue,
            };
            match (side(less), side(greater)) {
                (Some(JoinSide::Left), Some(JoinSide::Right)) => {
                    at_most = at_most.or(Some((less, greater)))
                }
                (Some(JoinSide::Right), Some(JoinSide::Left)) => {
                    at_least = at_least.or(Some((greater, less)))
                }
                _ => {}
            }
        }
        let (first, second) = at_most.zip(at_least)?;
        let (build, probe) =
            ([first.0, second.0].map(Arc::clone), [first.1, second.1].map(Arc::clone));
        Some(Self { filter: filter.clone(), build, probe })
    }

    /// Both values of each row of one side. `None` if computing them raises an error, which the
    /// whole condition might have avoided.
    pub(super) fn values(&self, side: JoinSide, rows: &RecordBatch) -> Option<[ArrayRef; 2]> {
        let fields = self.filter.schema().fields();
        let columns = self.filter.column_indices().iter().zip(fields).map(|(column, field)| {
            match column.side == side {
                true => Arc::clone(rows.column(column.index)),
                false => new_null_array(field.data_type(), rows.num_rows()),
            }
        });
        let input =
            with_columns(Schema::new(fields.clone()).into(), columns.collect(), rows.num_rows())
                .ok()?;
        let exprs = if side == JoinSide::Left { &self.build } else { &self.probe };
        let [first, second] = exprs
            .each_ref()
            .map(|expr| ordered(expr.evaluate(&input)?.into_array(rows.num_rows())?));
        Some([first.ok()?, second.ok()?])
    }
}

/// With one zero and one NaN, so that no two values that compare as equal sort apart.
fn ordered(values: ArrayRef) -> Result<ArrayRef> {
    if !values.data_type().is_floating() {
        return Ok(values);
    }
    let one_of_each = |value: f64| if value.is_nan() { f64::NAN } else { value + 0.0 };
    let doubles = cast(&values, &DataType::Float64)?;
    Ok(Arc::new(doubles.as_primitive::<Float64Type>().unary::<_, Float64Type>(one_of_each)))
}
