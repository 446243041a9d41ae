//! A small star schema in Parquet files, and the plans of queries over it.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use datafusion_expr::LogicalPlan;
use firesteel_functions::Context;
use firesteel_settings::Settings;
use firesteel_sql::tree::{PythonFunction, RelationKind, Source, Statement};
use firesteel_sql::{
    Catalog, Frame, Namespace, Parameters, Position, Result, SparkError, View, optimise,
    parse_statement,
};
use firesteel_storage::ScanLeaf;
use firesteel_storage::table::TableSpec;
use parquet::arrow::ArrowWriter;
use tempfile::TempDir;

/// Each table's name and rows, and for each of its columns the number of distinct values.
type Table = (&'static str, i64, &'static [(&'static str, i64)]);

const TABLES: [Table; 3] = [
    ("sales", 50_000, &[("item", 2_000), ("shop", 100), ("amount", 997)]),
    ("items", 2_000, &[("item", 2_000), ("kind", 10)]),
    ("shops", 100, &[("shop", 100), ("region", 10)]),
];

/// The query's optimised plan, and the folder with the files that it reads.
pub fn optimised(query: &str, settings: &Settings) -> (LogicalPlan, TempDir) {
    let tables = Tables { folder: TempDir::new().unwrap(), settings };
    let statement = parse_statement(query, Position::START, Parameters::default()).unwrap();
    let Statement::Query(tree) = statement else { unreachable!("{query} is no query") };
    let context = Context::new(settings).unwrap();
    let frame = Frame::analyse(tree, &tables, context).unwrap();
    (optimise(frame.query().unwrap().plan, context.now).unwrap(), tables.folder)
}

struct Tables<'a> {
    folder: TempDir,
    settings: &'a Settings,
}

impl Tables<'_> {
    /// Writes the table's file, and opens it.
    fn source(&self, (name, rows, columns): Table) -> Source {
        let values = |distinct| Int64Array::from_iter_values((0..rows).map(|row| row % distinct));
        let arrays =
            columns.iter().map(|(name, distinct)| (name, Arc::new(values(*distinct)) as ArrayRef));
        let (batch, path) =
            (RecordBatch::try_from_iter(arrays).unwrap(), self.folder.path().join(name));
        let mut writer =
            ArrowWriter::try_new(File::create(&path).unwrap(), batch.schema(), None).unwrap();
        writer.write(&batch).unwrap();
        writer.close().unwrap();

        let spec = TableSpec { paths: vec![path.display().to_string()], ..TableSpec::default() };
        let parquet = firesteel_formats::table_formats().find(|format| format.is_named("parquet"));
        let rows = parquet.unwrap().load(&spec, self.settings).unwrap().rows().unwrap();
        let names = columns.iter().map(|(name, _)| name.to_string()).collect();
        Source { shape: Default::default(), table: Arc::new(ScanLeaf(rows.source)), names }
    }
}

impl Catalog for Tables<'_> {
    fn view(
        &self,
        name: &[String],
        _: &Namespace,
        _: BTreeMap<String, String>,
    ) -> Result<Option<View>> {
        let table = TABLES.into_iter().find(|(known, ..)| name == [*known]);
        Ok(table.map(|table| View::Relation(RelationKind::Source(self.source(table)).into())))
    }

    fn function(&self, _: &str, _: bool) -> Option<Arc<PythonFunction>> {
        None
    }

    fn database(&self) -> String {
        "default".into()
    }

    fn run(&self, _: LogicalPlan) -> Result<Vec<RecordBatch>> {
        Err(SparkError::unsupported("running a query in the planner's tests"))
    }
}
