//! Aggregate functions.
//!
//! Many are an expression around simpler ones. `avg` is a sum over a count, so a query that asks for
//! both the sum and the mean of a column adds it up once.

mod approximate;
mod collected;
mod fold;
mod quantiles;
mod sketch;
mod sliding;
mod statistics;
mod sum;
mod summary;
mod totals;

use std::sync::Arc;

pub use approximate::Approximate;
use arrow::datatypes::DataType;
use datafusion_common::Result;
use datafusion_expr::expr::{AggregateFunction, NullTreatment};
use datafusion_expr::{AggregateUDF, Expr};
use datafusion_functions_aggregate as native;
pub use fold::Fold;
pub use sum::Sum;

use crate::decimal::Digits;
use crate::interval::IntervalType;
use crate::ops::{self, BinaryOp};
use crate::registry::{Call, Definition, Family, Kind, Modifiers, first_only, planned};
use crate::{Typed, cast, window};

pub const FAMILIES: &[Family] = &[FAMILY, collected::FAMILY, quantiles::FAMILY, statistics::FAMILY];

const fn aggregate(signature: &'static str, plan: fn(Call) -> Result<Typed>) -> Definition {
    planned(signature, plan).of_kind(Kind::Aggregate)
}

const FAMILY: Family = (
    "Aggregates",
    &[
        aggregate("count(any, any...)", count),
        aggregate("count_if(boolean)", |mut call| {
            let [test] = call.take()?;
            let counted = ops::case(call.context, vec![(test, Typed::literal(true))], None)?;
            count_of(&call.modifiers, counted)
        }),
        aggregate("sum|try_sum(numeric or interval)", |mut call| {
            let [value] = call.take()?;
            sum_of(&call, value)
        }),
        aggregate("avg|mean|try_avg(numeric or interval)", average),
        aggregate("min(ordered)", |call| extreme(call, native::min_max::min_udaf())),
        aggregate("max(ordered)", |call| extreme(call, native::min_max::max_udaf())),
        aggregate("bool_and|every(boolean)", |call| extreme(call, native::min_max::min_udaf())),
        aggregate("bool_or|any|some(boolean)", |call| extreme(call, native::min_max::max_udaf())),
        aggregate("first|first_value|any_value(any, boolean?)", |call| positional(call, true))
            .shown(first_only),
        aggregate("last|last_value(any, boolean?)", |call| positional(call, false))
            .shown(first_only),
    ],
);

impl Modifiers {
    /// Calls a DataFusion aggregate function with these clauses.
    fn apply(
        &self,
        function: Arc<AggregateUDF>,
        arguments: impl IntoIterator<Item = Typed>,
        returns: DataType,
    ) -> Typed {
        let prepare = |argument| if self.distinct { ops::normalize(argument) } else { argument };
        let arguments = arguments.into_iter().map(|argument| prepare(argument).expr).collect();
        if self.over.is_some() {
            return Typed::of(window::call(function.into(), arguments, self), returns);
        }
        let filter = self.filter.clone().map(|filter| Box::new(filter.expr));
        let call = AggregateFunction::new_udf(
            function,
            arguments,
            self.distinct,
            filter,
            Vec::new(),
            self.null_treatment(),
        );
        Typed::of(Expr::AggregateFunction(call), returns)
    }

    pub(crate) fn null_treatment(&self) -> Option<NullTreatment> {
        (self.ignore_nulls == Some(true)).then_some(NullTreatment::IgnoreNulls)
    }
}

fn count(mut call: Call) -> Result<Typed> {
    if call.arguments.len() == 1 {
        let [value] = call.take()?;
        return count_of(&call.modifiers, value);
    }
    let tests = call.arguments.iter().map(|value| Ok(value.repeated()?.expr.is_not_null()));
    let complete =
        tests.collect::<Result<Vec<_>>>()?.into_iter().reduce(Expr::and).unwrap_or_default();
    let row = if call.modifiers.distinct {
        call.context.call("struct", call.arguments)?
    } else {
        Typed::literal(1)
    };
    count_of(
        &call.modifiers,
        ops::case(call.context, vec![(Typed::of(complete, DataType::Boolean), row)], None)?,
    )
}

fn count_of(modifiers: &Modifiers, value: Typed) -> Result<Typed> {
    let value = match value.data_type {
        DataType::Null => Typed::null(&DataType::Int32)?,
        _ => value,
    };
    Ok(modifiers.apply(native::count::count_udaf(), [value], DataType::Int64).never_null())
}

fn sum_of(call: &Call, value: Typed) -> Result<Typed> {
    let rules = call.rules();
    let (value, returns) = match value.data_type.clone() {
        DataType::Decimal128(precision, scale) => {
            (value, Digits::bounded(i32::from(precision) + 10, scale.into()).data_type())
        }
        given if let Some(units) = IntervalType::of(&given) => {
            let exact =
                if units.counts_months() { DataType::Int64 } else { DataType::Decimal128(20, 6) };
            let finest = IntervalType::new(units.widest().end, units.widest().end)?.data_type();
            let total =
                sum_of(call, cast(call.context, cast(call.context, value, &finest)?, &exact)?)?;
            return cast(call.context, rules.kernel("cast", [total], finest)?, &given);
        }
        given if given.is_integer() => (value.converted(&DataType::Int64), DataType::Int64),
        _ => (value.converted(&DataType::Float64), DataType::Float64),
    };
    Ok(call.modifiers.apply(Sum::udaf(rules, returns.clone()), [value], returns))
}

fn average(mut call: Call) -> Result<Typed> {
    let [value] = call.take()?;
    let (context, given) = (call.context, value.data_type.clone());
    let rows = count_of(&call.modifiers, value.repeated()?)?;
    if let DataType::Decimal128(precision, scale) = given {
        let returns = Digits::bounded(i32::from(precision) + 4, i32::from(scale) + 4).data_type();
        return call.rules().kernel("divide", [sum_of(&call, value)?, rows], returns);
    }
    let value = if given.is_integer() { cast(context, value, &DataType::Float64)? } else { value };
    ops::binary(context, BinaryOp::Divide, sum_of(&call, value)?, rows)
}

fn extreme(mut call: Call, function: Arc<AggregateUDF>) -> Result<Typed> {
    let (returns, [value]) = (call.data_type(0), call.take()?);
    call.modifiers.distinct = false;
    // DataFusion's `min` and `max` do not order a nested null first.
    if returns.is_nested() {
        return collected::extreme_by(call, value.repeated()?, value, None);
    }
    Ok(call.modifiers.apply(function, [ops::with_one_nan(value)], returns))
}

/// `first` or `last`.
fn positional(mut call: Call, first: bool) -> Result<Typed> {
    if call.flag(1)? {
        call.modifiers.ignore_nulls = Some(true);
    }
    let (returns, [value]) = (call.data_type(0), call.take()?);
    call.modifiers.distinct = false;
    if call.modifiers.over.is_some() && call.modifiers.filter.is_none() {
        use datafusion_functions_window::nth_value::{first_value_udwf, last_value_udwf};
        let function = if first { first_value_udwf() } else { last_value_udwf() };
        return Ok(Typed::of(
            window::call(function.into(), vec![value.expr], &call.modifiers),
            returns,
        ));
    }
    let function = if first {
        native::first_last::first_value_udaf()
    } else {
        native::first_last::last_value_udaf()
    };
    Ok(call.modifiers.apply(function, [value], returns))
}

#[cfg(test)]
mod tests {
    use arrow::datatypes::DataType;

    use crate::Typed;
    use crate::testing::{aggregate, answer, constant, eval, typed_answer};

    #[test]
    fn the_sum_and_mean_of_decimals_gain_digits_and_skip_nulls() {
        let null = Typed::null(&DataType::Decimal128(3, 2)).unwrap();
        let rows =
            ["0", "1", "1"].map(|text| constant(text, "decimal(3,2)")).into_iter().chain([null]);
        assert_eq!(typed_answer(aggregate("sum", rows.clone())), "2.00: decimal(13,2)");
        assert_eq!(typed_answer(aggregate("avg", rows)), "0.666667: decimal(7,6)");
    }

    #[test]
    fn a_sum_that_overflows_is_an_error_in_ansi_mode() {
        assert_eq!(
            answer(aggregate("sum", [i64::MAX, 1].map(Typed::literal))),
            "error ARITHMETIC_OVERFLOW"
        );
    }

    #[test]
    fn stddev_is_of_a_sample_and_needs_two_rows() {
        let rounded = |name| eval!("round", aggregate(name, [1, 2, 4].map(Typed::literal)), 6);
        assert_eq!(rounded("stddev"), "1.527525");
        assert_eq!(rounded("var_pop"), "1.555556");
        assert_eq!(answer(aggregate("stddev_samp", [Typed::literal(1)])), "NULL");
    }

    #[test]
    fn array_agg_leaves_out_nulls() {
        let rows = [Typed::literal(1), Typed::null(&DataType::Int32).unwrap()];
        assert_eq!(answer(aggregate("array_agg", rows)), "[1]");
    }

    #[test]
    fn nan_is_the_greatest_double_whatever_its_sign() {
        assert_eq!(answer(aggregate("max", [-f64::NAN, 1.0].map(Typed::literal))), "NaN");
    }
}
