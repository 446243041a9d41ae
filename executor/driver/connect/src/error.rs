//! Errors as clients know them: by the JVM's class for them, and by Spark's condition.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;

use firesteel_sql::{Origin, Result, SparkError};
use prost::Message;
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

const ANALYSIS: &str = "org.apache.spark.sql.AnalysisException";
const PARSE: &str = "org.apache.spark.sql.catalyst.parser.ParseException";
const ARITHMETIC: &str = "java.lang.ArithmeticException";
const DATETIME: &str = "java.time.DateTimeException";
const ILLEGAL_ARGUMENT: &str = "java.lang.IllegalArgumentException";
const RUNTIME: &str = "org.apache.spark.SparkRuntimeException";
const SPARK: &str = "org.apache.spark.SparkException";

/// The class for conditions that contain one of the words.
const CLASSES: [(&str, &str); 8] = [
    (
        PARSE,
        "PARSE_SYNTAX PARSE_EMPTY INVALID_SQL_SYNTAX UNSUPPORTED_DATATYPE INVALID_TYPED_LITERAL FAILED_TO_PARSE INVALID_SET_SYNTAX INVALID_IDENTIFIER UNCLOSED_",
    ),
    (ARITHMETIC, "OVERFLOW _BY_ZERO NUMERIC_VALUE_OUT_OF_RANGE"),
    ("java.lang.ArrayIndexOutOfBoundsException", "INVALID_ARRAY_INDEX"),
    (
        DATETIME,
        "CANNOT_PARSE_TIMESTAMP DATETIME_FIELD_OUT_OF_BOUNDS INVALID_FRACTION_OF_SECOND INVALID_TIMEZONE",
    ),
    ("org.apache.spark.SparkNoSuchElementException", "SQL_CONF_NOT_FOUND"),
    (
        ILLEGAL_ARGUMENT,
        "INVALID_CONF_VALUE INVALID_FORMAT ILLEGAL_DAY_OF_WEEK CONVERSION_INVALID_INPUT INVALID_URL CANNOT_DECODE_URL",
    ),
    (
        RUNTIME,
        "USER_RAISED DUPLICATED_MAP_KEY NULL_MAP_KEY INVALID_INDEX_OF_ZERO INVALID_UTF8 MALFORMED_CHARACTER INVALID_VARIANT_CAST",
    ),
    (
        SPARK,
        "OPERATION_CANCELED FAILED_READ_FILE SCALAR_SUBQUERY_TOO_MANY RECURSION_ MALFORMED_RECORD INVALID_HANDLE INTERNAL_ERROR",
    ),
];

#[derive(Debug, Clone, serde::Serialize)]
pub struct Failure {
    pub class: &'static str,
    pub condition: Option<String>,
    pub parameters: BTreeMap<String, String>,
    pub message: String,
}

impl From<SparkError> for Failure {
    fn from(error: SparkError) -> Self {
        let from_task = error.origin == Origin::Task;
        let class = match error.condition.as_deref() {
            _ if error.origin == Origin::Python => "org.apache.spark.api.python.PythonException",
            Some("CAST_INVALID_INPUT") => cast_class(error.parameter("targetType")),
            Some(condition) => {
                let listed = CLASSES
                    .iter()
                    .find(|(_, words)| words.split(' ').any(|word| condition.contains(word)));
                listed.map_or(if from_task { RUNTIME } else { ANALYSIS }, |(class, _)| class)
            }
            None => SPARK,
        };
        // As Spark writes a place, with its columns counted from 0.
        let place = error
            .position
            .map(|at| format!("; line {} pos {}", at.line, at.column.saturating_sub(1)));
        Self {
            class,
            condition: error.condition.clone().map(String::from),
            parameters: error.parameters.clone(),
            message: SparkError { position: None, ..error }.to_string()
                + &place.unwrap_or_default(),
        }
    }
}

fn cast_class(target_type: Option<&str>) -> &'static str {
    match target_type {
        Some(to) if to.starts_with("DATE") || to.starts_with("TIME") => DATETIME,
        Some(to) if to.starts_with("BOOLEAN") => RUNTIME,
        _ => "java.lang.NumberFormatException",
    }
}

/// Clients refuse more than about 8 KiB of a status, which holds the message twice.
const MESSAGE_BYTES: usize = 2048;

impl From<Failure> for Status {
    fn from(Failure { class, condition, parameters, mut message }: Failure) -> Self {
        if message.len() > MESSAGE_BYTES {
            let (start, end) = (
                message.floor_char_boundary(MESSAGE_BYTES / 2),
                message.ceil_char_boundary(message.len() - MESSAGE_BYTES / 2),
            );
            message.replace_range(start..end, "\n...\n");
        }
        let mut metadata = HashMap::from([("classes".to_owned(), format!("[\"{class}\"]"))]);
        metadata.extend(condition.map(|own| ("errorClass".to_owned(), own)));
        let parameters = serde_json::json!(parameters).to_string();
        let fits = parameters.len() <= MESSAGE_BYTES;
        metadata.extend(fits.then(|| ("messageParameters".to_owned(), parameters)));
        Self::with_error_details(
            Code::Internal,
            message,
            ErrorDetails::with_error_info(class, "org.apache.spark", metadata),
        )
    }
}

pub fn internal_failure() -> SparkError {
    SparkError::new("INTERNAL_ERROR", "The driver failed on this request. Its log says where.")
}

pub fn malformed(problem: impl std::fmt::Display) -> SparkError {
    SparkError::new("INTERNAL_ERROR", format!("The client's request is malformed: {problem}."))
}

pub fn present<T>(field: Option<T>, what: &str) -> Result<T> {
    field.ok_or_else(|| malformed(format!("it lacks {what}")))
}

pub fn decode<M: Message + Default>(bytes: &bytes::Bytes) -> Result<M> {
    M::decode(bytes.clone()).map_err(malformed)
}

/// Such as `WithWatermark`.
pub fn variant_name(message: &impl Debug) -> String {
    format!("{message:?}").chars().take_while(char::is_ascii_alphanumeric).collect()
}
