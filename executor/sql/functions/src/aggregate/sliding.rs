//! Computes each frame of a window afresh, as Spark does: subtracting a double does not undo adding it.

use std::collections::VecDeque;
use std::fmt;

use arrow::array::{Array, ArrayRef};
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::Accumulator;
use itertools::Itertools;

pub struct Sliding {
    fresh: Box<dyn Fn() -> Box<dyn Accumulator> + Send + Sync>,
    /// Runs of rows, each by argument.
    frame: VecDeque<Vec<ArrayRef>>,
}

impl Sliding {
    pub fn new(fresh: impl Fn() -> Box<dyn Accumulator> + Send + Sync + 'static) -> Self {
        Self { fresh: Box::new(fresh), frame: VecDeque::new() }
    }
}

impl fmt::Debug for Sliding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Sliding")
    }
}

impl Accumulator for Sliding {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.frame.push_back(values.to_vec());
        // Long runs add up much faster than single rows.
        while let [.., earlier, later] = &*self.frame.make_contiguous()
            && earlier[0].len() <= later[0].len()
        {
            let joined = earlier.iter().zip(later).map(|(a, b)| arrow::compute::concat(&[a, b]));
            let joined = joined.try_collect()?;
            self.frame.truncate(self.frame.len() - 2);
            self.frame.push_back(joined);
        }
        Ok(())
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let mut leaving = values[0].len();
        while leaving > 0
            && let Some(run) = self.frame.pop_front()
        {
            let rows = run[0].len();
            if rows > leaving {
                self.frame.push_front(
                    run.iter().map(|column| column.slice(leaving, rows - leaving)).collect(),
                );
            }
            leaving = leaving.saturating_sub(rows);
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let mut whole = (self.fresh)();
        self.frame.iter().try_for_each(|run| whole.update_batch(run))?;
        whole.evaluate()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        datafusion_common::internal_err!("a window's frame has no partial state")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        self.state().map(drop)
    }

    fn size(&self) -> usize {
        self.frame.iter().flatten().map(|run| run.get_array_memory_size()).sum()
    }
}
