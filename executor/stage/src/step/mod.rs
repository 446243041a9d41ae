//! The operators that DataFusion lacks. Each is plain data, so one plan node serves them all.

mod exec;
mod parameters;

pub use exec::{StepExec, StepRunner, plan_properties};
pub use parameters::{
    Columns, Contenders, Draw, Expand, Explode, Offsets, Python, Range, ReadCheckpoint, Values,
};

use crate::ReadShuffle;

/// What a [`StepExec`] does.
#[derive(Clone, PartialEq, prost::Oneof)]
pub enum Step {
    /// Reads a finished shuffle.
    #[prost(message, tag = 1)]
    ReadShuffle(ReadShuffle),
    /// Generates evenly spaced integers.
    #[prost(message, tag = 2)]
    Range(Range),
    /// Gives rows that the driver sent with the plan.
    #[prost(message, tag = 3)]
    Values(Values),
    /// Repeats each row with several choices of columns.
    #[prost(message, tag = 4)]
    Expand(Expand),
    /// Keeps the input's first row and then one in every so many.
    #[prost(uint64, tag = 5)]
    Sample(u64),
    /// Gives each task a fresh copy of the input's top operator, whose state must not be shared.
    #[prost(message, tag = 6)]
    PerTask(()),
    /// Runs the partitioned hash join below it, or sorts and merges if the table would not fit.
    #[prost(message, tag = 7)]
    SpillableJoin(()),
    /// Runs the sort or aggregate below it on batches that it has room to spill.
    #[prost(message, tag = 8)]
    Spillable(()),
    /// Adds a column whose values depend on the partition and the row's position, such as `rand()`.
    #[prost(message, tag = 9)]
    Draw(Draw),
    /// Adds each row's number among all rows.
    #[prost(message, tag = 10)]
    Number(Offsets),
    /// Gives one row for each partition, with its count of rows.
    #[prost(message, tag = 11)]
    Count(()),
    /// Joins neighbouring partitions into this many.
    #[prost(uint32, tag = 12)]
    Coalesce(u32),
    /// Runs Python code on the rows.
    #[prost(message, tag = 13)]
    Python(Python),
    /// Counts the rows and the time of the operator below it, which has this number.
    #[prost(uint32, tag = 14)]
    Measured(u32),
    /// Computes the functions of the window operator below it.
    #[prost(message, tag = 15)]
    Window(()),
    /// Drops rows that cannot be among the first few of their group.
    #[prost(message, tag = 16)]
    Contenders(Contenders),
    /// Runs the nested-loop join below it for one task alone.
    #[prost(message, tag = 17)]
    NestedLoop(()),
    /// Reads a checkpoint's files.
    #[prost(message, tag = 18)]
    ReadCheckpoint(ReadCheckpoint),
    /// Gives a row for each element of some arrays.
    #[prost(message, tag = 22)]
    Explode(Explode),
    /// Reads its one column as the lines of a file, by storage's parser with this spec.
    #[prost(bytes = "bytes", tag = 23)]
    Parse(bytes::Bytes),
    /// Runs the projection below it without DataFusion's metrics. Like `Measured`, which does that
    /// too, it is added as a plan is decoded and never sent.
    #[prost(message, tag = 19)]
    Project(()),
}

impl Step {
    /// Whether it takes the operator below it apart, and runs that in its own way.
    pub(crate) fn runs_its_input(&self) -> bool {
        matches!(
            self,
            Self::PerTask(())
                | Self::Spillable(())
                | Self::SpillableJoin(())
                | Self::Window(())
                | Self::NestedLoop(())
        )
    }
}

/// The input partitions that make up `partition` when `from` partitions are coalesced into `to`.
/// They are neighbours, split as evenly as can be.
pub fn merged_into(partition: usize, from: usize, to: usize) -> std::ops::Range<usize> {
    partition * from / to..(partition + 1) * from / to
}
