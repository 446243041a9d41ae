//! A seeded, faulty cluster around real schedulers, and checkers that watch from outside.
//!
//! A seed fixes the applications, the faults that befall their nodes and their operator, and every
//! delay. `SEED=N cargo test -p firesteel-scheduler replays -- --nocapture` prints one run.

mod bugs;
mod checkers;
mod driver;
mod executor;
mod faults;
mod host;
mod plan;
mod task;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::catch_unwind;

use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};

use self::bugs::Bug;
use self::checkers::Violation;
use self::world::World;

/// How often each kind of thing happened.
type Tally = BTreeMap<&'static str, u64>;

/// Applications share nodes and an operator, so the same faults strike them all.
fn simulate(seed: u64, bug: Option<Bug>, print: bool, tally: &mut Tally) -> Result<(), Violation> {
    let mut random = Random::seed_from_u64(seed);
    let faults = faults::draw(&mut random);
    for _ in 0..random.random_range(1..=2) {
        World::new(Random::from_rng(&mut random), &faults, bug, print).run(tally)?;
    }
    Ok(())
}

fn pass(seeds: Range<u64>) {
    let mut tally = Tally::new();
    let mut failures = Vec::new();
    for seed in seeds {
        let outcome = catch_unwind(|| {
            let mut tally = Tally::new();
            simulate(seed, None, false, &mut tally).map(|()| tally)
        });
        match outcome.unwrap_or_else(|_| panic!("seed {seed} panicked")) {
            Ok(seen) => seen.into_iter().for_each(|(what, n)| *tally.entry(what).or_default() += n),
            Err(violation) => failures.push(format!("seed {seed}: {violation:?}")),
        }
        if failures.len() == 10 {
            break;
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    println!("{tally:#?}");
    let hard_paths = [
        "job succeeded",
        "job failed",
        "fetch_failed",
        "taken_back",
        "copy won",
        "handed over",
        "recomputed",
        "StageRetried",
        "StageRolledBack",
        "ExecutorLost",
        "ExecutorRestarted",
    ];
    for path in hard_paths {
        assert!(tally.contains_key(path), "no seed led to: {path}");
    }
}

#[test]
fn three_hundred_seeds_pass() {
    pass(0..300);
}

#[test]
#[ignore = "takes minutes, even when optimised"]
fn a_hundred_thousand_seeds_pass() {
    pass(0..100_000);
}

#[test]
fn a_seed_replays_exactly() {
    let chosen = std::env::var("SEED").ok().map(|seed| seed.parse().unwrap());
    let run = |print| {
        let mut tally = Tally::new();
        (simulate(chosen.unwrap_or(7), None, print, &mut tally), tally)
    };
    assert_eq!(run(chosen.is_some()), run(false));
}
