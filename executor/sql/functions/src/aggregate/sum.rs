//! `sum` of longs, doubles and decimals, with Spark's rules for overflow.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::{DataType, Decimal128Type, Field, FieldRef, Float64Type, Int64Type};
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion_expr::utils::AggregateOrderSensitivity;
use datafusion_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, ReversedUDAF,
    Signature, Volatility,
};

use super::sliding::Sliding;
use super::totals::{Overflow, Sums, Totals};
use crate::context::{Mode, Rules};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Sum {
    signature: Signature,
    pub rules: Rules,
    pub returns: DataType,
}

impl Sum {
    pub fn udaf(rules: Rules, returns: DataType) -> Arc<AggregateUDF> {
        Arc::new(
            Self { signature: Signature::any(1, Volatility::Immutable), rules, returns }.into(),
        )
    }

    fn overflow(&self) -> Overflow {
        match (self.rules.mode, &self.returns) {
            (Mode::Ansi, _) | (_, DataType::Float64) => Overflow::Fails,
            (Mode::Legacy, DataType::Int64) => Overflow::Wraps,
            _ => Overflow::GivesNull,
        }
    }

    fn totals(&self) -> Box<dyn Sums> {
        let (returns, overflow) = (self.returns.clone(), self.overflow());
        match returns {
            DataType::Int64 => Box::new(Totals::<Int64Type>::new(returns, overflow)),
            DataType::Float64 => Box::new(Totals::<Float64Type>::new(returns, overflow)),
            _ => Box::new(Totals::<Decimal128Type>::new(returns, overflow)),
        }
    }
}

impl AggregateUDFImpl for Sum {
    /// Some of DataFusion's rules take any function named `sum` for their own.
    fn name(&self) -> &str {
        "spark_sum"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.returns.clone())
    }

    fn state_fields(&self, call: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let field = |part, data_type| {
            Arc::new(Field::new(format!("{}[{part}]", call.name), data_type, true))
        };
        let overflowed = (self.overflow() == Overflow::GivesNull)
            .then(|| field("overflowed", DataType::Boolean));
        Ok([field("sum", self.returns.clone())].into_iter().chain(overflowed).collect())
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        if call.is_distinct {
            return datafusion_common::internal_err!("the optimiser has left DISTINCT in a sum");
        }
        Ok(Box::new(OneGroup(self.totals())))
    }

    fn create_sliding_accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let sum = self.clone();
        Ok(Box::new(Sliding::new(move || Box::new(OneGroup(sum.totals())))))
    }

    fn groups_accumulator_supported(&self, call: AccumulatorArgs) -> bool {
        !call.is_distinct
    }

    fn create_groups_accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(self.totals())
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn reverse_expr(&self) -> ReversedUDAF {
        ReversedUDAF::Identical
    }
}

/// The sum of all rows.
#[derive(Debug)]
struct OneGroup(Box<dyn Sums>);

impl Accumulator for OneGroup {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.0.add_to_first(&values[0])
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        let groups = vec![0; states[0].len()];
        if groups.is_empty() { Ok(()) } else { self.0.merge_batch(states, &groups, 1) }
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.0
            .first()
            .state(EmitTo::All)?
            .iter()
            .map(|part| ScalarValue::try_from_array(part, 0))
            .collect()
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::try_from_array(&self.0.first().evaluate(EmitTo::All)?, 0)
    }

    fn size(&self) -> usize {
        size_of_val(self) + self.0.size()
    }
}
