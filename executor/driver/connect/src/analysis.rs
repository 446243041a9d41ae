//! Questions about a DataFrame that need none of its rows.

use arrow::datatypes::DataType;
use firesteel_functions::{Shape, types};
use firesteel_session::{RequestOptions, StorageLevel};
use firesteel_sql::{Result, SPARK_VERSION, parse_type};
use itertools::Itertools;

use crate::Client;
use crate::client::root;
use crate::error::present;
use crate::proto::analyze_plan_request::Analyze as Question;
use crate::proto::analyze_plan_request::explain::ExplainMode;
use crate::proto::analyze_plan_response::{self as answer, Result as Answer};
use crate::proto::{self, AnalyzePlanRequest, AnalyzePlanResponse};

/// A storage level as the session holds it.
pub(crate) fn storage_level(level: Option<proto::StorageLevel>) -> Option<StorageLevel> {
    level.map(|level| StorageLevel {
        disk: level.use_disk,
        memory: level.use_memory,
        off_heap: level.use_off_heap,
        deserialized: level.deserialized,
        replication: level.replication,
    })
}

impl Client {
    /// Answers a request that needs no rows, such as `schema`, `explain` or `persist`. Fails if the
    /// DataFrame is not valid.
    pub fn analyze(
        &self,
        request: &AnalyzePlanRequest,
        request_options: RequestOptions,
    ) -> Result<AnalyzePlanResponse> {
        let run = self.session.run(request_options)?;
        let translator = self.translator(&run);
        let frame = |plan: &Option<proto::Plan>| translator.frame(root(plan.as_ref())?);
        let described =
            |(data_type, shape): (DataType, Shape)| Some(crate::types::write(&data_type, &shape));
        let answer = match present(request.analyze.as_ref(), "a question")? {
            Question::Schema(question) => Answer::Schema(answer::Schema {
                schema: described(frame(&question.plan)?.row_type()),
            }),
            Question::Explain(question) => {
                let explain_string = run.explain(
                    &*frame(&question.plan)?,
                    question.explain_mode() == ExplainMode::Extended,
                )? + "\n";
                Answer::Explain(answer::Explain { explain_string })
            }
            Question::TreeString(question) => {
                let ((row, shape), mut tree_string) =
                    (frame(&question.plan)?.row_type(), "root\n".to_owned());
                outline(
                    &row,
                    &shape,
                    " |",
                    question.level.filter(|level| *level > 0).unwrap_or(i32::MAX),
                    &mut tree_string,
                );
                Answer::TreeString(answer::TreeString { tree_string })
            }
            Question::IsLocal(question) => Answer::IsLocal(answer::IsLocal {
                is_local: frame(&question.plan)?.local_rows().is_some(),
            }),
            Question::IsStreaming(question) => frame(&question.plan)
                .map(|_| Answer::IsStreaming(answer::IsStreaming { is_streaming: false }))?,
            Question::InputFiles(question) => Answer::InputFiles(answer::InputFiles {
                files: Vec::from_iter(run.input_files(&*frame(&question.plan)?)?),
            }),
            Question::SparkVersion(_) => {
                Answer::SparkVersion(answer::SparkVersion { version: SPARK_VERSION.to_owned() })
            }
            Question::DdlParse(question) => Answer::DdlParse(answer::DdlParse {
                parsed: described(parse_type(&question.ddl_string)?),
            }),
            Question::JsonToDdl(question) => {
                let (row, shape) = parse_type(&question.json_string)?;
                Answer::JsonToDdl(answer::JsonToDdl {
                    ddl_string: column_definitions(&row, &shape).join(","),
                })
            }
            Question::SameSemantics(question) => {
                let result = run.fingerprint(&*frame(&question.target_plan)?)?
                    == run.fingerprint(&*frame(&question.other_plan)?)?;
                Answer::SameSemantics(answer::SameSemantics { result })
            }
            Question::SemanticHash(question) => Answer::SemanticHash(answer::SemanticHash {
                result: run.fingerprint(&*frame(&question.plan)?)? as i32,
            }),
            Question::Persist(question) => {
                let frame = translator.frame(&question.relation)?;
                run.cache(&frame, storage_level(question.storage_level), false)?;
                self.persisted.lock().push((question.relation.clone(), frame));
                Answer::Persist(answer::Persist {})
            }
            Question::Unpersist(question) => {
                self.session.uncache(Some(&*translator.frame(&question.relation)?));
                self.persisted.lock().retain(|(relation, _)| *relation != question.relation);
                Answer::Unpersist(answer::Unpersist {})
            }
            Question::GetStorageLevel(question) => {
                let level = self
                    .session
                    .storage_level(&*translator.frame(&question.relation)?)
                    .map(|level| proto::StorageLevel {
                        use_disk: level.disk,
                        use_memory: level.memory,
                        use_off_heap: level.off_heap,
                        deserialized: level.deserialized,
                        replication: level.replication,
                    });
                let storage_level =
                    level.or(Some(proto::StorageLevel { replication: 1, ..Default::default() }));
                Answer::GetStorageLevel(answer::GetStorageLevel { storage_level })
            }
        };
        Ok(AnalyzePlanResponse {
            session_id: request.session_id.clone(),
            server_side_session_id: self.id.clone(),
            result: Some(answer),
        })
    }
}

/// Each field of `row` as `CREATE TABLE` would declare it.
pub(crate) fn column_definitions(row: &DataType, shape: &Shape) -> Vec<String> {
    let fields = types::parts(row).iter().enumerate();
    let rest = |index| if shape.part(index).nullable { "" } else { " NOT NULL" };
    fields
        .map(|(index, field)| {
            format!(
                "{} {}{}",
                types::quoted_if_needed(field.name()),
                types::sql(field.data_type()),
                rest(index)
            )
        })
        .collect_vec()
}

/// The lines of `printSchema` for the parts of a type.
fn outline(data_type: &DataType, shape: &Shape, margin: &str, levels: i32, out: &mut String) {
    let has_parts =
        types::is_struct(data_type) || matches!(data_type, DataType::List(_) | DataType::Map(..));
    if levels == 0 || !has_parts || shape.user_type.is_some() {
        return;
    }
    for (index, part) in types::parts(data_type).iter().enumerate() {
        let (part_type, shape) = (part.data_type(), shape.part(index));
        let (name, flag) = match (data_type, index) {
            (DataType::List(_), _) => ("element", Some("containsNull")),
            (DataType::Map(..), 0) => ("key", None),
            (DataType::Map(..), _) => ("value", Some("valueContainsNull")),
            _ => (part.name().as_str(), Some("nullable")),
        };
        let described = firesteel_functions::schema::to_json(part_type, &shape);
        let class = described["pyClass"].as_str().and_then(|path| path.rsplit('.').next());
        let kind = class
            .map(|class| class.to_lowercase().replace("udt", ""))
            .or(described.as_str().or(described["type"].as_str()).map(str::to_owned));
        let flag = flag.map(|flag| format!(" ({flag} = {})", shape.nullable));
        *out += &format!(
            "{margin}-- {name}: {}{}\n",
            kind.unwrap_or_default(),
            flag.unwrap_or_default()
        );
        outline(part_type, &shape, &format!("{margin}    |"), levels - 1, out);
    }
}
