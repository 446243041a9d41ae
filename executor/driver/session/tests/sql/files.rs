//! Files of each format, written and read back, in folders and in each save mode.

use std::fs;

use crate::session::{TestSession, with_session};

const ROWS: &str = "SELECT id, concat('a,\"é\\\\', id) AS text, nullif(id % 3, 0) * 1.5 AS price,
    date_add(DATE '2024-02-28', int(id % 5)) AS day, timestamp_seconds(id * 4000) AS at FROM range(0, 9000, 1, 2)";
const COLUMNS: &str = "id BIGINT, text STRING, price DECIMAL(23,1), day DATE, at TIMESTAMP";

fn names(session: &TestSession, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(session.path(folder)).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn rows_come_back_from_each_format_and_codec_however_the_files_are_cut() {
    let text =
        ["none", "gzip", "bzip2", "deflate", "lz4", "snappy", "zstd"].map(|codec| ("csv", codec));
    let others = [
        ("json", "none"),
        ("json", "gzip"),
        ("avro", "snappy"),
        ("avro", "deflate"),
        ("avro", "zstandard"),
        ("avro", "uncompressed"),
        ("parquet", "zstd"),
    ];
    with_session("spark.sql.files.maxPartitionBytes=30000", |session| {
        for (format, codec) in text.into_iter().chain(others) {
            let script = format!(
                "INSERT OVERWRITE DIRECTORY '${{here}}/t' USING {format} OPTIONS (compression '{codec}') {ROWS};
                 CREATE OR REPLACE TEMPORARY VIEW t ({COLUMNS}) USING {format} OPTIONS (path '${{here}}/t');
                 SELECT (SELECT count(*) FROM t), count(*) FROM (TABLE t EXCEPT ALL {ROWS})"
            );
            assert_eq!(session.rows(&script), ["9000 | 0"], "{format} {codec}");
        }
    });
}

#[test]
fn partitions_are_escaped_pruned_and_overwritten_as_the_mode_says() {
    with_session("", |session| {
        session.rows(
            "CREATE TABLE t USING parquet PARTITIONED BY (k) LOCATION '${here}/t'
             AS VALUES (1, 'a/b'), (2, NULL), (3, 'c'), (4, 'd') AS given(n, k)",
        );
        assert_eq!(
            names(session, "t"),
            ["_SUCCESS", "k=__HIVE_DEFAULT_PARTITION__", "k=a%2Fb", "k=c", "k=d"]
        );
        let all = "SELECT * FROM t ORDER BY n";
        session.rows(
            "INSERT OVERWRITE t PARTITION (k = 'c') VALUES (5); INSERT INTO t VALUES (6, 'c')",
        );
        session.rows("SET spark.sql.sources.partitionOverwriteMode=dynamic; INSERT OVERWRITE t VALUES (7, 'd')");
        assert_eq!(session.rows(all), ["1 | a/b", "2 | NULL", "5 | c", "6 | c", "7 | d"]);

        session.save("t/k=d/part-9.parquet", "broken");
        assert_eq!(session.rows("SELECT sum(n) FROM parquet.`${here}/t` WHERE k = 'c'"), ["11"]);
        session.assert_fails("SELECT * FROM parquet.`${here}/t`", "not a whole Parquet file");
        assert_eq!(session.rows("SET spark.sql.files.ignoreCorruptFiles=true; SELECT count(*) FROM parquet.`${here}/t`"), ["5"]);

        session.rows("RESET; INSERT OVERWRITE t VALUES (8, 'e')");
        assert_eq!(names(session, "t"), ["_SUCCESS", "k=e"]);
    });
}

#[test]
fn a_value_that_cannot_name_a_folder_is_refused_before_anything_is_published() {
    with_session("", |session| {
        session.rows(
            "CREATE TABLE t USING parquet PARTITIONED BY (k) LOCATION '${here}/t'
             AS SELECT 1 AS n, repeat('a', 253) AS k",
        );
        let limit = "a name may have 255 bytes, not 256";
        session.assert_fails("INSERT INTO t SELECT 2, repeat('a', 254)", limit);
        let long = "a".repeat(254);
        session.assert_fails(
            &format!("INSERT OVERWRITE t PARTITION (k = '{long}') SELECT 2 WHERE false"),
            limit,
        );
        assert_eq!(session.rows("SELECT n FROM parquet.`${here}/t`"), ["1"]);
        session.assert_fails(
            "CREATE TABLE b USING parquet PARTITIONED BY (k) LOCATION '${here}/b' AS SELECT 1 AS n, X'FF' AS k",
            "`k` is not UTF-8",
        );
    });
}

#[test]
fn each_of_many_folders_gets_one_file_and_a_heavy_one_several() {
    with_session("spark.sql.adaptive.advisoryPartitionSizeInBytes=64k", |session| {
        session.rows(
            "CREATE TABLE t USING csv PARTITIONED BY (k) LOCATION '${here}/t'
             AS SELECT hash(id) AS n, if(id % 2 = 0, 0, id % 100) AS k FROM range(0, 100000, 1, 8)",
        );
        let files = "SELECT k, count(DISTINCT input_file_name()), count(*) FROM t WHERE k < 2 GROUP BY k ORDER BY k";
        let [heavy, light] = &session.rows(files)[..] else { panic!() };
        assert!(heavy.ends_with(" | 50000") && !heavy.starts_with("0 | 1 |"), "{heavy}");
        assert_eq!(light, "1 | 1 | 1000");
    });
}

#[test]
fn metadata_is_there_only_for_a_query_that_names_it() {
    with_session("", |session| {
        session.save("t/a b.txt", "one\n");
        session.save("t/archive/old.txt", "a subfolder is no part of the table\n");
        assert_eq!(session.rows("SELECT * FROM text.`${here}/t`"), ["one"]);
        let query = "SELECT *, t._metadata.file_name, _metadata.file_size FROM text.`${here}/t` t";
        assert_eq!(session.rows(query), ["one | a%20b.txt | 4"]);
        assert_eq!(session.rows("SELECT input_file_name() FROM range(1)"), [""]);
        session.assert_fails("SELECT _metadata FROM range(1)", "UNRESOLVED_COLUMN");
    });
}

#[test]
fn schemas_merge_down_to_their_structs() {
    with_session("", |session| {
        session.rows(
            "INSERT OVERWRITE DIRECTORY '${here}/t/k=1' USING parquet SELECT named_struct('a', 1) AS s;
             INSERT OVERWRITE DIRECTORY '${here}/t/k=2' USING parquet SELECT named_struct('b', 2) AS s, 'x' AS more;
             SET spark.sql.parquet.mergeSchema=true",
        );
        assert_eq!(
            session.rows("SELECT * FROM parquet.`${here}/t` ORDER BY k"),
            ["{1, NULL} | NULL | 1", "{NULL, 2} | x | 2"]
        );
        session.rows("INSERT OVERWRITE DIRECTORY '${here}/t/k=3' USING parquet SELECT 1 AS more");
        session.assert_fails(
            "SELECT * FROM parquet.`${here}/t`",
            "`more` is string in one file and int in another",
        );
    });
}

#[test]
fn an_avro_block_with_a_wrong_count_is_an_error() {
    with_session("", |session| {
        let schema = br#"{"type":"record","name":"r","fields":[{"name":"n","type":"int"}]}"#;
        let (marker, length) = ([7_u8; 16], [(schema.len() * 2) as u8, 1]);
        let header: [&[u8]; 5] = [b"Obj\x01\x02\x16avro.schema", &length, schema, &[0], &marker];
        // Two bytes, which are the rows 1 and 2.
        let file =
            |count: u8| [header.concat(), vec![count * 2, 4, 2, 4], marker.to_vec()].concat();
        (1..=3).for_each(|count| session.save(&format!("{count}.avro"), file(count)));
        assert_eq!(session.rows("SELECT * FROM avro.`${here}/2.avro`"), ["1", "2"]);
        session.assert_fails("SELECT * FROM avro.`${here}/1.avro`", "more rows than it says");
        session.assert_fails("SELECT * FROM avro.`${here}/3.avro`", "FAILED_READ_FILE");
    });
}

#[test]
fn an_orc_footer_that_the_decoder_would_not_survive_is_an_error() {
    with_session("", |session| {
        // Each is a footer, a postscript and the length of that.
        session.save("int.orc", b"ORC\x22\x02\x08\x03\x08\x04\x28\x00\x04");
        session.assert_fails("SELECT * FROM orc.`${here}/int.orc`", "not a whole ORC file");
        let own_child = b"ORC\x13\0\0\x22\x07\x08\x0c\x10\0\x1a\x01a\x08\x0c\x10\x01\x28\0\x06";
        session.save("loop.orc", own_child);
        session.assert_fails("SELECT * FROM orc.`${here}/loop.orc`", "its types are no tree");
    });
}
