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

pub(crate) fn storage_level(level: Option<proto::StorageLevel>) -> Option<StorageLevel> {
    level.map(|own| StorageLevel {
        disk: own.use_disk,
        memory: own.use_memory,
        off_heap: own.use_off_heap,
        deserialized: own.deserialized,
        replication: own.replication,
    })
}

impl Client {
    pub fn analyze(
        &self,
        request: &AnalyzePlanRequest,
        request_options: RequestOptions,
    ) -> Result<AnalyzePlanResponse> {
        let run = self.session.run(request_options)?;
        let translator = self.translator(&run);
        let frame = |plan: &Option<proto::Plan>| translator.frame(root(plan.as_ref())?);
        let described = |(own, shape): (DataType, Shape)| Some(crate::types::write(&own, &shape));
        let answer = match present(request.analyze.as_ref(), "a question")? {
            Question::Schema(own) => {
                Answer::Schema(answer::Schema { schema: described(frame(&own.plan)?.row_type()) })
            }
            Question::Explain(own) => {
                let explain_string = run
                    .explain(&*frame(&own.plan)?, own.explain_mode() == ExplainMode::Extended)?
                    + "\n";
                Answer::Explain(answer::Explain { explain_string })
            }
            Question::TreeString(own) => {
                let ((row, shape), mut tree_string) =
                    (frame(&own.plan)?.row_type(), "root\n".to_owned());
                outline(
                    &row,
                    &shape,
                    " |",
                    own.level.filter(|level| *level > 0).unwrap_or(i32::MAX),
                    &mut tree_string,
                );
                Answer::TreeString(answer::TreeString { tree_string })
            }
            Question::IsLocal(own) => Answer::IsLocal(answer::IsLocal {
                is_local: frame(&own.plan)?.local_rows().is_some(),
            }),
            Question::IsStreaming(own) => frame(&own.plan)
                .map(|_| Answer::IsStreaming(answer::IsStreaming { is_streaming: false }))?,
            Question::InputFiles(own) => Answer::InputFiles(answer::InputFiles {
                files: Vec::from_iter(run.input_files(&*frame(&own.plan)?)?),
            }),
            Question::SparkVersion(_) => {
                Answer::SparkVersion(answer::SparkVersion { version: SPARK_VERSION.to_owned() })
            }
            Question::DdlParse(own) => Answer::DdlParse(answer::DdlParse {
                parsed: described(parse_type(&own.ddl_string)?),
            }),
            Question::JsonToDdl(own) => {
                let (row, shape) = parse_type(&own.json_string)?;
                Answer::JsonToDdl(answer::JsonToDdl {
                    ddl_string: column_definitions(&row, &shape).join(","),
                })
            }
            Question::SameSemantics(own) => {
                let result = run.fingerprint(&*frame(&own.target_plan)?)?
                    == run.fingerprint(&*frame(&own.other_plan)?)?;
                Answer::SameSemantics(answer::SameSemantics { result })
            }
            Question::SemanticHash(own) => Answer::SemanticHash(answer::SemanticHash {
                result: run.fingerprint(&*frame(&own.plan)?)? as i32,
            }),
            Question::Persist(own) => {
                let frame = translator.frame(&own.relation)?;
                run.cache(&frame, storage_level(own.storage_level), false)?;
                self.persisted.lock().push((own.relation.clone(), frame));
                Answer::Persist(answer::Persist {})
            }
            Question::Unpersist(own) => {
                self.session.uncache(Some(&*translator.frame(&own.relation)?));
                self.persisted.lock().retain(|(relation, _)| *relation != own.relation);
                Answer::Unpersist(answer::Unpersist {})
            }
            Question::GetStorageLevel(own) => {
                let level =
                    self.session.storage_level(&*translator.frame(&own.relation)?).map(|own| {
                        proto::StorageLevel {
                            use_disk: own.disk,
                            use_memory: own.memory,
                            use_off_heap: own.off_heap,
                            deserialized: own.deserialized,
                            replication: own.replication,
                        }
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

pub(crate) fn column_definitions(row: &DataType, shape: &Shape) -> Vec<String> {
    let fields = types::parts(row).iter().enumerate();
    let rest = |index| if shape.part(index).nullable { "" } else { " NOT NULL" };
    fields
        .map(|(index, own)| {
            format!(
                "{} {}{}",
                types::quoted_if_needed(own.name()),
                types::sql(own.data_type()),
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
        let (own, shape) = (part.data_type(), shape.part(index));
        let (name, flag) = match (data_type, index) {
            (DataType::List(_), _) => ("element", Some("containsNull")),
            (DataType::Map(..), 0) => ("key", None),
            (DataType::Map(..), _) => ("value", Some("valueContainsNull")),
            _ => (part.name().as_str(), Some("nullable")),
        };
        let described = firesteel_functions::schema::to_json(own, &shape);
        let class = described["pyClass"].as_str().and_then(|own| own.rsplit('.').next());
        let kind = class
            .map(|own| own.to_lowercase().replace("udt", ""))
            .or(described.as_str().or(described["type"].as_str()).map(str::to_owned));
        let flag = flag.map(|flag| format!(" ({flag} = {})", shape.nullable));
        *out += &format!(
            "{margin}-- {name}: {}{}\n",
            kind.unwrap_or_default(),
            flag.unwrap_or_default()
        );
        outline(own, &shape, &format!("{margin}    |"), levels - 1, out);
    }
}
