//! The planner's choices for SQL text, with a runner that runs nothing.
//!
//! Each test compares the stages that were asked for with a file in `expected`. After a change that
//! is meant, `make docs` writes those files anew, and their diff shows what it did to the plans.
#![cfg(test)]

mod runner;
mod tables;

use std::sync::Arc;

use firesteel_planner::Planner;
use firesteel_settings::Settings;
use firesteel_sql::STACK_BYTES;
use itertools::Itertools;

use runner::FakeRunner;

const CLUSTER: [(&str, &str); 4] = [
    ("spark.executor.instances", "4"),
    ("spark.executor.cores", "2"),
    ("spark.executor.memory", "2g"),
    ("spark.sql.session.timeZone", "UTC"),
];

#[derive(Default)]
struct Case {
    /// The rule that it shows.
    title: &'static str,
    query: &'static str,
    settings: &'static [(&'static str, &'static str)],
    /// The rows that the first map stages turn out to have. The others have what was expected.
    measured_rows: &'static [u64],
}

fn case(title: &'static str, query: &'static str) -> Case {
    Case { title, query, ..Case::default() }
}

impl Case {
    fn stages(&self) -> String {
        let settings: Settings = CLUSTER.iter().chain(self.settings).copied().collect();
        let runner = Arc::new(FakeRunner::new(self.measured_rows));
        let (plan, _files) = tables::optimised(self.query, &settings);
        let planner =
            Planner { runner: runner.clone(), settings, python_prelude: Default::default() };
        futures::executor::block_on(planner.collect(&plan)).unwrap();
        let query = self.query.split_whitespace().join(" ");
        format!("# {}\n{query}\n\n{}", self.title, runner.transcript())
    }
}

fn assert_stages(name: &str, cases: &[Case]) {
    let stages = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        thread.spawn_scoped(scope, || cases.iter().map(Case::stages).join("\n")).unwrap().join()
    });
    let path = format!("executor/driver/planner/tests/choices/expected/{name}.txt");
    firesteel_testing::assert_file_is(&path, &stages.unwrap());
}

#[test]
fn generated_join_orders_are_current() {
    let cases = [
        case(
            "Inputs run smallest first, and the largest streams through the joins",
            "SELECT amount, region, kind FROM sales JOIN items USING (item) JOIN shops USING (shop)",
        ),
        case(
            "The order in the text does not count, and no product is made where keys connect",
            "SELECT amount, region, kind FROM shops, items, sales
             WHERE sales.item = items.item AND sales.shop = shops.shop",
        ),
        case(
            "The join that leaves the fewest rows comes first",
            "SELECT amount, region, kind FROM sales JOIN items USING (item) JOIN shops USING (shop)
             WHERE kind = 3",
        ),
    ];
    assert_stages("join_order", &cases);
}

#[test]
fn generated_join_methods_are_current() {
    let small = "SELECT a.id FROM range(100000000) a JOIN range(1000) b ON a.id = b.id";
    let cases = [
        case("A small side is broadcast", small),
        Case {
            settings: &[("spark.sql.autoBroadcastJoinThreshold", "-1")],
            ..case("Both sides are partitioned if the settings forbid a broadcast", small)
        },
        case(
            "Two large sides are partitioned",
            "SELECT a.id FROM range(100000000) a JOIN range(90000000) b ON a.id = b.id",
        ),
        case(
            "The side whose rows an outer join keeps is not broadcast, however small",
            "SELECT b.id FROM range(1000) a LEFT JOIN range(100000000) b ON a.id = b.id",
        ),
        case(
            "A join without an equality is a nested loop over a broadcast",
            "SELECT a.id FROM range(100000) a JOIN range(10) b ON a.id < b.id",
        ),
    ];
    assert_stages("join_method", &cases);
}

#[test]
fn generated_key_filters_are_current() {
    let cases = [
        case(
            "The keys of a filtered side filter the scan of the other",
            "SELECT amount FROM sales JOIN shops USING (shop) WHERE region = 3",
        ),
        case(
            "Keys that would keep every row make no filter",
            "SELECT amount FROM sales JOIN shops USING (shop)",
        ),
        case(
            "A key filter passes through an aggregation by that key",
            "SELECT total FROM (SELECT shop, max(amount) AS total FROM sales GROUP BY shop)
             JOIN shops USING (shop) WHERE region = 3",
        ),
        case(
            "The side whose rows an outer join keeps is not filtered",
            "SELECT amount, region FROM sales
             LEFT JOIN (SELECT * FROM shops WHERE region = 3) USING (shop)",
        ),
    ];
    assert_stages("key_filters", &cases);
}

#[test]
fn generated_partition_counts_are_current() {
    let large = "SELECT DISTINCT id FROM range(100000000)";
    let cases = [
        case("A small shuffle is read by one task", "SELECT DISTINCT id FROM range(1000)"),
        case("A larger one fills the slots", "SELECT DISTINCT id FROM range(1000000)"),
        case("A large one is read in tasks of a bounded size", large),
        Case {
            settings: &[("spark.sql.adaptive.advisoryPartitionSizeInBytes", "4m")],
            ..case("The settings can choose that size", large)
        },
        case(
            "A count that the query asks for is kept",
            "SELECT /*+ REPARTITION(5) */ id FROM range(10)",
        ),
    ];
    assert_stages("partition_counts", &cases);
}

#[test]
fn generated_choices_by_measured_size_are_current() {
    let join = "SELECT a.id FROM range(100000000) a
        JOIN (SELECT id FROM range(90000000) WHERE id % 7 < 6) b ON a.id = b.id";
    let groups = "SELECT DISTINCT id FROM range(100000000)";
    let measured = |measured_rows, title, query| Case { measured_rows, ..case(title, query) };
    let cases = [
        measured(&[80_000_000], "A side that turns out large is partitioned", join),
        measured(&[100], "The same side is broadcast if it turns out small", join),
        measured(&[100], "A shuffle that turns out small is read by one task", groups),
    ];
    assert_stages("measured_sizes", &cases);
}
