//! Parquet from other writers, and folders that are replaced.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, Float64Array, Int32Array, Int32Builder, ListBuilder, RecordBatch, StringArray,
    TimestampNanosecondArray,
};
use parquet::arrow::ArrowWriter;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaDataReader, RowGroupMetaData};
use parquet::file::properties::{WriterProperties, WriterVersion};

use crate::session::with_session;

const ROWS: i32 = 50_000;
const GROUP_ROWS: i32 = 20_000;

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

/// `id` is in order, `key` is not, and both are unique. Each row group has 20 pages.
fn write_indexed(path: &Path) -> Vec<RowGroupMetaData> {
    let ids = || 0..3 * GROUP_ROWS;
    let mut tags = ListBuilder::new(Int32Builder::new());
    ids().for_each(|id| tags.append_value((0..id % 3).map(|tag| Some(id + tag))));
    let rows = RecordBatch::try_from_iter([
        ("id", Arc::new(Int32Array::from_iter_values(ids())) as ArrayRef),
        ("key", Arc::new(StringArray::from_iter_values(ids().map(key_of)))),
        ("kind", Arc::new(Int32Array::from_iter(ids().map(|id| (id % 5 > 0).then_some(id % 5))))),
        ("tags", Arc::new(tags.finish())),
    ])
    .unwrap();
    let layout = WriterProperties::builder()
        .set_max_row_group_row_count(Some(GROUP_ROWS as usize))
        .set_write_batch_size(1000)
        .set_data_page_row_count_limit(1000)
        .set_column_dictionary_enabled("id".into(), false)
        .set_column_dictionary_enabled("key".into(), false)
        .set_column_bloom_filter_enabled("key".into(), true);
    let file = File::create(path).unwrap();
    let mut writer = ArrowWriter::try_new(file, rows.schema(), Some(layout.build())).unwrap();
    writer.write(&rows).unwrap();
    writer.close().unwrap().row_groups().to_vec()
}

fn key_of(id: i32) -> String {
    format!("the key {:08}", id * 7919 % (3 * GROUP_ROWS))
}

/// Overwrites the start of a chunk's first data page, so that a query that reads it fails.
fn spoil(path: &Path, chunk: &ColumnChunkMetaData) {
    let file = File::options().write(true).open(path).unwrap();
    file.write_all_at(&[0xff; 16], chunk.data_page_offset() as u64).unwrap();
}

#[test]
fn page_indexes_and_bloom_filters_leave_out_no_row_that_passes() {
    with_session("", |session| {
        write_indexed(&session.path("t"));
        let mut select = |filter: &str| {
            let sums = "count(*), sum(_metadata.row_index), sum(kind), sum(size(tags)), max(key)";
            session.rows(&format!("SELECT {sums} FROM parquet.`${{here}}/t` WHERE {filter}"))
        };
        let filters = [
            "# = 20999",
            "# IN (21000, 38999, NULL)",
            "# IN (5, 59999)",
            "# BETWEEN 20500 AND 31500",
            "# > 50000 AND kind IS NULL",
            "# < 7000 AND # > 2999 AND key > 'the key 0003'",
            "# = 41000 OR kind = 7",
        ];
        for filter in filters {
            let (judged, opaque) = (filter.replace('#', "id"), filter.replace('#', "abs(id)"));
            assert_eq!(select(&judged), select(&opaque), "{judged}");
        }
        let keys = format!("key IN ('{}', '{}', 'the key 000')", key_of(777), key_of(44_444));
        assert_eq!(select(&keys), select("abs(id) IN (777, 44444)"));
    });
}

#[test]
fn what_page_indexes_and_bloom_filters_rule_out_is_not_read() {
    with_session("", |session| {
        let path = session.path("t");
        let groups = write_indexed(&path);
        groups[..2].iter().flat_map(|group| group.columns()).for_each(|chunk| spoil(&path, chunk));
        let select = |filter: &str| format!("SELECT * FROM parquet.`${{here}}/t` WHERE {filter}");
        let row = format!("29999 | {} | 4 | [29999, 30000]", key_of(29_999));
        assert_eq!(session.rows(&select("id = 29999")), [row]);
        assert_eq!(session.rows(&select("id BETWEEN 23000 AND 39999")).len(), 17_000);
        assert_eq!(session.rows(&select(&format!("key = '{}'", key_of(50_000)))).len(), 1);
        session.assert_fails(&select("id = 20001"), "FAILED_READ_FILE");
    });
}

#[test]
fn only_the_fields_of_a_struct_that_a_query_uses_are_read() {
    with_session("", |session| {
        let item = "named_struct('x', id, 'secret', 's')";
        let value = format!(
            "named_struct('n', id, 'secret', 's', 'm', map(id, 1), 'items', array({item}, NULL))"
        );
        session.rows(&format!(
            "INSERT OVERWRITE DIRECTORY '${{here}}/t' USING parquet
             SELECT id, if(id = 0, NULL, {value}) s FROM range(0, 4, 1, 1)"
        ));
        let files = fs::read_dir(session.path("t")).unwrap().map(|entry| entry.unwrap().path());
        for path in files.filter(|path| path.extension().is_some_and(|end| end == "parquet")) {
            let footer = ParquetMetaDataReader::new().parse_and_finish(&File::open(&path).unwrap());
            let footer = footer.unwrap();
            let chunks = footer.row_group(0).columns().iter();
            let secrets = chunks.filter(|chunk| chunk.column_descr().name() == "secret");
            secrets.for_each(|chunk| spoil(&path, chunk));
        }
        session.rows("CREATE TEMPORARY VIEW t USING parquet OPTIONS (path '${here}/t')");
        let answers = [
            ("SELECT sum(s.n), count_if(s IS NULL) FROM t", "6 | 1"),
            ("SELECT id FROM t WHERE s.m[2] = 1", "2"),
            ("SELECT s.items.x FROM t ORDER BY s.n DESC LIMIT 1", "[3, NULL]"),
            ("SELECT sum(item.x) FROM t LATERAL VIEW explode(s.items) AS item", "6"),
            ("SELECT sum(a.s.n * b.s.m[b.id]) FROM t a LEFT JOIN t b ON a.id = b.s.n + 1", "5"),
            ("SELECT sum(v.n) FROM (SELECT s v FROM t UNION ALL SELECT s FROM t)", "12"),
            ("SELECT sum(s.n * r) FROM (SELECT s, rank() OVER (ORDER BY id) r FROM t)", "20"),
        ];
        for (query, answer) in answers {
            assert_eq!(session.rows(query), [answer], "{query}");
        }
        for whole in ["s", "s.items", "s.n, to_json(s)", "s.n, s.items.secret"] {
            session.assert_fails(&format!("SELECT {whole} FROM t"), "FAILED_READ_FILE");
        }
    });
}
