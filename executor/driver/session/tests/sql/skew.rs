//! Joins in which one key has half the rows.

use crate::session::with_session;

const VIEWS: &str = "SET spark.sql.autoBroadcastJoinThreshold=-1; SET spark.sql.adaptive.advisoryPartitionSizeInBytes=16k;
    CREATE TEMPORARY VIEW heavy AS SELECT id, if(id % 2 = 0, 7, id) AS k FROM range(0, 40000, 1, 8);
    CREATE TEMPORARY VIEW light AS SELECT id, if(id < 3, 7, id * 3) AS k FROM range(0, 9000, 1, 4)";

#[test]
fn cutting_a_heavy_partition_changes_no_join() {
    with_session("", |session| {
        session.rows(VIEWS);
        for kind in ["INNER", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI"] {
            for (left, right) in [("heavy", "light"), ("light", "heavy")] {
                let query = format!(
                    "SELECT count(*), sum(n), sum(ids) FROM (SELECT count(*) AS n, sum(l.id) AS ids
                     FROM {left} l {kind} JOIN {right} r ON l.k = r.k GROUP BY l.k)"
                );
                let [cut, whole] = [true, false].map(|on| {
                    session.rows(&format!("SET spark.sql.adaptive.skewJoin.enabled={on}; {query}"))
                });
                assert_eq!(cut, whole, "{query}");
            }
        }
    });
}

#[test]
fn no_task_gets_most_of_a_heavy_key() {
    with_session("", |session| {
        let query = "SELECT max(n) < 15000 FROM (SELECT task, count(*) AS n
            FROM (SELECT spark_partition_id() AS task FROM heavy JOIN light USING (k) WHERE heavy.id + light.id >= 0) GROUP BY task)";
        assert_eq!(session.rows(&format!("{VIEWS}; {query}")), ["true"]);
        assert_eq!(
            session.rows(&format!("SET spark.sql.adaptive.skewJoin.enabled=false; {query}")),
            ["false"]
        );
    });
}
