//! What one application may take of the operator. A job that would exceed it is refused.
//!
//! The sizes are upper estimates of what the scheduler keeps for each thing.

use firesteel_protocol::control::{Job, Shuffle};
use prost::Message;

use super::DagScheduler;
use super::lineage::{InvalidJob, Lineage};
use crate::env::Env;

pub(super) const MAX_JOBS: usize = 10_000;
pub(super) const MAX_MIB: usize = 256;

const TASK_BYTES: usize = 64;
const STAGE_BYTES: usize = 1024;
const DATASET_BYTES: usize = 256;
const CACHED_BLOCK_BYTES: usize = 96;
/// How much larger a lineage is decoded than encoded.
const EXPANSION: usize = 4;

pub(super) fn lineage_bytes(job: &Job) -> usize {
    job.encoded_len() * EXPANSION + job.datasets.len() * DATASET_BYTES
}

fn shuffle_bytes((maps, reduces): (u32, u32)) -> usize {
    512 + maps as usize * 32 + reduces as usize * 8
}

impl DagScheduler {
    /// What a job takes until it ends, if there is room for that and for its new shuffles.
    pub(super) fn admit(
        &self,
        env: &Env,
        (lineage, lineage_bytes): (&Lineage, usize),
        shuffles: &[Shuffle],
        result_tasks: usize,
    ) -> Result<usize, InvalidJob> {
        if self.jobs.len() >= MAX_JOBS {
            return Err(InvalidJob::TooManyJobs);
        }
        let (mut tasks, mut lasting) = (result_tasks, 0);
        for shuffle in shuffles {
            let shape = (lineage.dataset(shuffle.dataset).partitions, shuffle.reduces);
            let known =
                env.outputs.shuffles.get(&shuffle.id).filter(|status| status.shape().is_some());
            match known {
                Some(known) if known.shape() != Some(shape) => {
                    return Err(InvalidJob::Reshaped(shuffle.id));
                }
                // Another job has paid for its tasks.
                Some(known) if known.in_use => {}
                Some(known) => tasks += shape.0.saturating_sub(known.registered()) as usize,
                None => {
                    tasks += shape.0 as usize;
                    lasting += shuffle_bytes(shape);
                }
            }
        }
        let job_bytes = lineage_bytes + (shuffles.len() + 1) * STAGE_BYTES + tasks * TASK_BYTES;
        let shapes = env.outputs.shuffles.values().filter_map(|shuffle| shuffle.shape());
        let taken = self.jobs.values().map(|job| job.bytes).chain(shapes.map(shuffle_bytes));
        let total =
            taken.sum::<usize>() + env.cache.blocks() * CACHED_BLOCK_BYTES + job_bytes + lasting;
        if total > MAX_MIB << 20 { Err(InvalidJob::NoRoom) } else { Ok(job_bytes) }
    }
}
