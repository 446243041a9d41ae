//! What goes wrong, and when.

use firesteel_protocol::control::{CachedBlocks, from_executor};
use firesteel_scheduler::Event;
use rand::RngExt;
use rand::seq::IteratorRandom;

use super::Random;
use super::world::{Happening, Millis, Pod, World};

pub const NODES: usize = 3;
/// No fault begins after this.
pub const CALM: Millis = 20_000;
/// The longest that one lasts.
pub const LONGEST: Millis = 16_000;

pub fn node_name(node: usize) -> String {
    format!("node-{node}")
}

#[derive(Debug, Clone, Copy)]
pub enum Fault {
    Crash {
        out_of_memory: bool,
        keeps_output: bool,
        restart_in: Millis,
    },
    DeletePod,
    Drain {
        grace: Millis,
    },
    /// Its pods die without a word, and the host may never learn of it.
    LoseNode {
        node: usize,
        noticed: bool,
    },
    CutOff {
        node: usize,
        millis: Millis,
    },
    Slow {
        node: usize,
        millis: Millis,
    },
    BreakConnection,
    BreakDriverConnection {
        millis: Millis,
    },
    LoseOutput,
    EvictCache,
    FlakyTasks {
        millis: Millis,
    },
    LateAndRepeatedMessages {
        millis: Millis,
    },
    /// The scheduler's whole state is lost.
    Failover {
        millis: Millis,
    },
}

pub fn draw(random: &mut Random) -> Vec<(Millis, Fault)> {
    let most = if random.random_bool(0.3) { 30 } else { 8 };
    let count = random.random_range(0..=most);
    let span = if random.random_bool(0.5) { CALM } else { CALM / 3 };
    let fault = |_| {
        let longest = if random.random_bool(0.3) { LONGEST } else { 2000 };
        let (node, millis) = (random.random_range(0..NODES), random.random_range(1..longest));
        let (one, other) = (random.random_bool(0.3), random.random_bool(0.7));
        let fault = match random.random_range(0..16) {
            0 | 1 => Fault::Crash { out_of_memory: one, keeps_output: other, restart_in: millis },
            2 => Fault::DeletePod,
            3 => Fault::Drain { grace: millis },
            4 => Fault::LoseNode { node, noticed: other },
            5 => Fault::CutOff { node, millis },
            6 => Fault::Slow { node, millis: LONGEST },
            7 | 8 => Fault::BreakConnection,
            9 => Fault::BreakDriverConnection { millis },
            10 => Fault::LoseOutput,
            11 => Fault::EvictCache,
            12 => Fault::FlakyTasks { millis },
            13 => Fault::LateAndRepeatedMessages { millis: LONGEST },
            _ => Fault::Failover { millis: millis / 4 },
        };
        (random.random_range(0..span), fault)
    };
    (0..count).map(fault).collect()
}

impl World {
    pub fn strike(&mut self, fault: Fault) {
        let running = self.executors.iter().filter(|(_, executor)| executor.process.is_some());
        let victim = running.map(|(id, _)| *id).choose(&mut self.random);
        match (fault, victim) {
            (Fault::Failover { millis }, _) => self.lose_leader(millis),
            (Fault::BreakDriverConnection { millis }, _) => self.hang_up(Pod::Driver, millis),
            (Fault::FlakyTasks { millis }, _) => self.flaky_until = self.now + millis,
            (Fault::LateAndRepeatedMessages { millis }, _) => self.late_until = self.now + millis,
            (Fault::Slow { node, millis }, _) => self.slow_until[node] = self.now + millis,
            (Fault::CutOff { node, millis }, _) => {
                self.cut_until[node] = self.now + millis;
                for id in self.executors_on(node) {
                    self.lose_connection(Pod::Executor(id), millis);
                }
            }
            (Fault::LoseNode { node, noticed }, _) => {
                for id in self.executors_on(node) {
                    self.executors.get_mut(&id).unwrap().die(false);
                    self.connections.remove(&Pod::Executor(id));
                    if noticed || !self.host.has_heard_from(id) {
                        self.after(3000, Happening::PodGone(id));
                    }
                }
                if noticed && self.random.random_bool(0.5) {
                    self.lose_host(node);
                }
            }
            (_, None) => {}
            (Fault::Crash { out_of_memory, keeps_output, restart_in }, Some(executor)) => {
                self.executors.get_mut(&executor).unwrap().die(keeps_output);
                self.hang_up(Pod::Executor(executor), 0);
                self.after(restart_in, Happening::StartProcess(executor));
                self.host_sees(Event::Restarted { executor, out_of_memory });
                if restart_in > 5000 {
                    let wait = std::time::Duration::from_millis(restart_in);
                    self.host_sees(Event::BackingOff { executor, wait });
                }
            }
            (Fault::DeletePod, Some(id)) => self.delete_pod(id),
            (Fault::Drain { grace }, Some(id)) => self.drain_pod(id, grace),
            (Fault::BreakConnection, Some(id)) => self.hang_up(Pod::Executor(id), 100),
            (Fault::LoseOutput, Some(id)) => {
                let outputs = &mut self.executors.get_mut(&id).unwrap().outputs;
                if let Some(lost) = outputs.keys().copied().choose(&mut self.random) {
                    outputs.remove(&lost);
                }
            }
            (Fault::EvictCache, Some(id)) => {
                if let Some(((dataset, partition), _)) = self.process(id).unwrap().cache.pop_first()
                {
                    let blocks = CachedBlocks { dataset, partitions: vec![partition] };
                    self.executor_says(id, from_executor::Message::Evicted(blocks));
                }
            }
        }
    }

    pub fn executors_on(&self, node: usize) -> Vec<u32> {
        let here = self.executors.iter().filter(|(_, executor)| executor.node == node);
        here.map(|(id, _)| *id).collect()
    }
}
