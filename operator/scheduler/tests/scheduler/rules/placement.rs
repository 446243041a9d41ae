//! Jobs whose tasks prefer chosen hosts, because the shuffle output that they read lies there.

use firesteel_protocol::control::dependency::Kind;
use firesteel_protocol::control::job::Goal;
use firesteel_protocol::control::*;
use firesteel_scheduler::Event;

use super::flat;
use super::rig::Rig;
use crate::lineage::{dataset, job_of};

/// The hosts that a task can be made to prefer.
const HOSTS: [&str; 11] = ["a", "b", "c", "d", "e", "f", "a1", "a9", "b1", "b9", "z9"];

/// The id of the shuffle whose one output lies on `host`, and of its job and its executor.
fn source_on(host: &str) -> u32 {
    1000 + HOSTS.iter().position(|known| *known == host).unwrap() as u32
}

/// As [`Rig::new`], with shuffle output on each host. The executors that hold it are away, so they
/// take no tasks.
pub fn rig_with_sources(settings: &str, executors: &[(&str, u32)]) -> Rig {
    let mut rig = Rig::new(&format!("firesteel.executor.timeout=1h {settings}"), &[]);
    for host in HOSTS {
        let (executor, rack) = (source_on(host), Some(host[..1].into()));
        rig.send(Event::Placed { executor, host: host.into(), rack, speculation: None });
        let report = ExecutorReport { slots: 1, ..Default::default() };
        rig.executor(executor, from_executor::Message::Report(report));
        let id = u64::from(executor);
        let job = job_of(id, 1, vec![dataset(id, 1, &[])]);
        rig.submit(Job { goal: Some(Goal::Shuffle(id)), ..job });
        let success = Success { fingerprint: 0, reduce_bytes: vec![1] };
        rig.end(&format!("m{id}.0"), None, ended::Outcome::Success(success));
        rig.send(Event::ExecutorDisconnected(executor));
    }
    rig.log.clear();
    executors.iter().for_each(|(host, slots)| _ = rig.add(host, *slots));
    rig
}

/// A job of one stage with a task for each host that is to be preferred. "" prefers none.
pub fn placed(id: u64, hosts: &[&str]) -> Job {
    let mut job = flat(id, hosts.len() as u32);
    prefer(&mut job, 0, hosts);
    job
}

/// Has each partition of the job's dataset at `index` read the output on its host in `hosts`.
pub fn prefer(job: &mut Job, index: usize, hosts: &[&str]) {
    for source in HOSTS.into_iter().filter(|source| hosts.contains(source)) {
        let id = u64::from(source_on(source));
        let slice = |host: &&str| {
            let range = Some(Range { start: 0, end: u32::from(*host == source) });
            Slice { maps: range, reduces: range }
        };
        let read = ShuffleRead { shuffle: id, slices: hosts.iter().map(slice).collect() };
        job.datasets[index].dependencies.push(Dependency { kind: Some(Kind::Shuffle(read)) });
        job.datasets.push(dataset(id, 1, &[]));
        job.shuffles.push(Shuffle { id, dataset: id, reduces: 1, checksummed: false });
    }
    // Unknown, so that speculation takes no task for a large one.
    job.datasets[index].input_bytes = vec![0; hosts.len()];
}
