//! Operators that Python workers compute.

use std::iter;

use arrow::compute::SortOptions;
use arrow::datatypes::DataType;
use bytes::Bytes;
use datafusion_common::Result;
use firesteel_functions::random::Draw;
use firesteel_functions::schema::to_json;
use firesteel_jobs::Determinism;
use firesteel_sql::plan::{PythonMode, PythonWork};
use firesteel_stage::{Python, Step};
use itertools::Itertools;
use serde_json::{Map, json};

use crate::custom::{ROW_POSITION, ordering};
use crate::fragment::Fragment;
use crate::query::Query;
use crate::tree::Custom;

impl Query<'_> {
    pub(crate) async fn python(
        &self,
        mut rows: Fragment,
        work: &PythonWork,
        custom: &Custom,
    ) -> Result<Fragment> {
        if let Some(keys) = work.keys {
            let options =
                iter::repeat_n(SortOptions::default(), keys).chain(work.order.iter().copied());
            let mut order = ordering(&custom.arguments, options);
            rows = self.group(rows, &custom.arguments[..keys]).await?;
            if work.mode != PythonMode::Window && !order.is_empty() {
                // As in Spark, a group's rows keep their order.
                rows = rows.draw(Draw::RowId, &[], &[(ROW_POSITION.into(), DataType::Int64)])?;
                order.extend(ordering(&[ROW_POSITION.into()], [SortOptions::default()]));
            }
            rows = rows.sort_each(&order, None)?;
        }
        let (works, appends) = (
            iter::once(work).chain(&custom.companions).collect_vec(),
            custom.operation.keeps_input(),
        );
        let step = Python {
            code: self.python_code(&works),
            arguments: rows.positions(&custom.arguments)?,
            keys: work.keys.map(|keys| keys as u32),
            appends,
            partitions: 0,
        };
        // A function counts as deterministic unless it is marked, which proves nothing.
        rows.lineage.apply(Determinism::Indeterminate);
        rows.lineage.barrier |= work.barrier;
        rows.layout = rows.layout.filter(|_| appends);
        Ok(rows.step(Step::Python(step), appends, &custom.made))
    }

    /// After the prelude come a line of JSON and each function's pickle.
    fn python_code(&self, works: &[&PythonWork]) -> Bytes {
        let calls = works.iter().map(|PythonWork { call, columns, .. }| {
            let function = &call.function;
            json!({
                "name": function.name,
                "kind": function.kind,
                "python_version": function.python_version,
                "returns": function.returns.as_ref().map(|(data_type, shape)| to_json(data_type, shape)),
                "details": call.details,
                "columns": columns,
                "length": function.command.len(),
            })
        });
        let settings = self.settings.iter().filter(|(key, _)| key.starts_with("spark.sql."));
        let described = json!({
            "mode": works[0].mode,
            "keys": works[0].keys,
            "ordered_by": works[0].order.len(),
            "calls": calls.collect_vec(),
            "settings": settings.map(|(key, value)| (key.to_owned(), value.into())).collect::<Map<_, _>>(),
        });
        let mut code = [self.python_prelude, described.to_string().as_bytes(), b"\n"].concat();
        works.iter().for_each(|work| code.extend_from_slice(&work.call.function.command));
        code.into()
    }
}
