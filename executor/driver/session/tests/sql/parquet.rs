//! Parquet from other writers, and folders that are replaced.

use std::fs::{self, File};
use std::sync::Arc;

use arrow::array::{
    ArrayRef, Float64Array, Int32Array, RecordBatch, StringArray, TimestampNanosecondArray,
};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::{WriterProperties, WriterVersion};

use crate::session::with_session;

const ROWS: i32 = 50_000;

fn sample() -> RecordBatch {
    let ids = || 0..ROWS;
    let words = ids().map(|id| (id % 7 > 0).then(|| format!("a rather long word {}", id % 11)));
    let floats = ids().map(|id| if id == 40_000 { f64::NAN } else { f64::from(id % 100) });
    RecordBatch::try_from_iter([
        ("id", Arc::new(Int32Array::from_iter_values(ids())) as ArrayRef),
        ("word", Arc::new(StringArray::from_iter(words))),
        ("rare", Arc::new(Int32Array::from_iter(ids().map(|id| (id % 9000 == 1).then_some(id))))),
        ("x", Arc::new(Float64Array::from_iter_values(floats))),
        (
            "at",
            Arc::new(TimestampNanosecondArray::from_iter_values(
                ids().map(|id| i64::from(id) * 1500),
            )),
        ),
    ])
    .unwrap()
}

#[test]
fn filters_give_the_same_rows_however_a_file_is_encoded_and_cut() {
    let small = || {
        WriterProperties::builder()
            .set_max_row_group_row_count(Some(20_000))
            .set_data_page_row_count_limit(1000)
    };
    let layouts = [
        WriterProperties::builder(),
        small(),
        small().set_dictionary_enabled(false),
        small().set_dictionary_page_size_limit(100),
        small().set_writer_version(WriterVersion::PARQUET_2_0),
    ];
    let kept = (0..ROWS).filter(|id| id % 7 > 0 && id % 11 == 3 && *id >= 19_990);
    let (count, sum) = (kept.clone().count(), kept.map(i64::from).sum::<i64>());
    with_session("", |session| {
        for (number, layout) in layouts.into_iter().enumerate() {
            let (file, rows) = (File::create(session.path(&number.to_string())).unwrap(), sample());
            let mut writer =
                ArrowWriter::try_new(file, rows.schema(), Some(layout.build())).unwrap();
            writer.write(&rows).unwrap();
            writer.close().unwrap();
            let mut select = |what: &str, filter: &str| {
                session.rows(&format!(
                    "SELECT {what} FROM parquet.`${{here}}/{number}` WHERE {filter}"
                ))
            };
            assert_eq!(
                select("count(*), sum(id)", "word LIKE '% 3' AND id >= 19990"),
                [format!("{count} | {sum}")]
            );
            assert_eq!(select("count(*)", "word IS NULL"), ["7143"]);
            assert_eq!(
                select("id, word, at", "rare > 40000"),
                ["45001 | a rather long word 0 | 1970-01-01 00:00:00.067501"]
            );
            assert_eq!(select("id", "x > 1000"), ["40000"]);
            assert_eq!(select("count(*)", "id < 0"), ["0"]);
        }
    });
}

#[test]
fn a_file_that_is_cut_short_or_of_another_type_is_named() {
    with_session("", |session| {
        session.rows("INSERT OVERWRITE DIRECTORY '${here}/t' USING parquet SELECT 'a' AS n");
        let typed = "CREATE TEMPORARY VIEW t (n INT) USING parquet OPTIONS (path '${here}/t'); SELECT * FROM t";
        session.assert_fails(typed, "its column `n` is string, not int");
        session.save("t/cut.parquet", "PAR1 and no more");
        session.assert_fails(
            "SELECT * FROM parquet.`${here}/t`",
            "cut.parquet: it is not a whole Parquet file",
        );
    });
}

#[test]
fn a_row_count_that_the_columns_do_not_bear_out_is_an_error() {
    let rows = sample().slice(0, 300);
    let mut writer = ArrowWriter::try_new(Vec::new(), rows.schema(), None).unwrap();
    writer.write(&rows).unwrap();
    let mut bytes = writer.into_inner().unwrap();
    // The footer's last 300 is the row group's.
    let at = bytes.windows(3).rposition(|window| window == [0x16, 0xd8, 0x04]).unwrap();
    bytes[at + 2] = 0x7f;
    with_session("", |session| {
        session.save("t.parquet", &bytes);
        session.assert_fails("SELECT count(*) FROM parquet.`${here}/t.parquet`", "its row counts");
    });
}

#[test]
fn a_folder_can_be_replaced_from_its_own_rows_and_a_failed_write_leaves_it_as_it_was() {
    with_session("", |session| {
        let insert = "INSERT OVERWRITE DIRECTORY '${here}/t' USING parquet";
        session.rows(&format!("{insert} SELECT id FROM range(4); CREATE TEMPORARY VIEW t USING parquet OPTIONS (path '${{here}}/t')"));
        session.rows(&format!("{insert} SELECT id + 1 AS id FROM t"));
        let entries = |folder| fs::read_dir(folder).unwrap().count();
        let before = entries(session.path("t"));
        session.assert_fails(
            &format!("{insert} SELECT 1 DIV (id - 4) AS id FROM t"),
            "DIVIDE_BY_ZERO",
        );
        session.assert_fails(&format!("{insert} SELECT id, id FROM t"), "COLUMN_ALREADY_EXISTS");
        assert_eq!(entries(session.path("t")), before);
        assert_eq!(session.rows("SELECT sum(id) FROM t"), ["10"]);
    });
}
