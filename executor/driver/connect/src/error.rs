//! Errors as clients know them: by the JVM's class for them, and by Spark's condition.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;

use firesteel_settings::redact;
use firesteel_sql::{Origin, Result, SparkError};
use itertools::Itertools;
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

/// An error as a client raises it. The message and the parameters have their secrets hidden.
#[derive(Debug, Clone, serde::Serialize)]
pub struct Failure {
    /// The JVM's class for it, from which PySpark picks the Python exception.
    pub class: &'static str,
    /// Spark's name for the kind of error, such as `DIVIDE_BY_ZERO`.
    pub condition: Option<String>,
    /// The values that the message is about, under Spark's names for them.
    pub parameters: BTreeMap<String, String>,
    /// The text for the user, with the condition before it and the position after it.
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
        // As Spark writes a position, with its columns counted from 0.
        let position = error
            .position
            .map(|at| format!("; line {} pos {}", at.line, at.column.saturating_sub(1)));
        let error = SparkError { position: None, ..error };
        let message = match error.origin {
            Origin::Python => redact_traceback(&error.to_string()),
            Origin::Local | Origin::Task => redact(&error.to_string()).into_owned(),
        };
        let parameters = error.parameters.into_iter();
        Self {
            class,
            condition: error.condition.map(String::from),
            parameters: parameters.map(|(name, value)| (name, redact(&value).into())).collect(),
            message: message + &position.unwrap_or_default(),
        }
    }
}

/// Hides the secrets in all of a Python traceback but its frames. Those quote the program's own code,
/// in which `token = token + 1` would pass for a secret.
fn redact_traceback(traceback: &str) -> String {
    let mut in_frame = false;
    let runs = traceback.split_inclusive('\n').chunk_by(|line| {
        in_frame = line.starts_with("  File \"") || in_frame && line.starts_with("    ");
        in_frame
    });
    let shown = runs.into_iter().map(|(is_frame, lines)| {
        let text: String = lines.collect();
        if is_frame { text } else { redact(&text).into_owned() }
    });
    shown.collect()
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
        metadata.extend(condition.map(|condition| ("errorClass".to_owned(), condition)));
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

/// The error for a request on which the driver has panicked.
pub fn internal_failure() -> SparkError {
    SparkError::new("INTERNAL_ERROR", "The driver failed on this request. Its log says where.")
}

/// The error for a request that no correct client would send.
pub fn malformed(problem: impl std::fmt::Display) -> SparkError {
    SparkError::new("INTERNAL_ERROR", format!("The client's request is malformed: {problem}."))
}

/// The value of a field that a request must have. `what` names it in the error.
pub fn present<T>(field: Option<T>, what: &str) -> Result<T> {
    field.ok_or_else(|| malformed(format!("it lacks {what}")))
}

/// Decodes a nested message, which the protocol's types keep as bytes.
pub fn decode<M: Message + Default>(bytes: &bytes::Bytes) -> Result<M> {
    M::decode(bytes.clone()).map_err(malformed)
}

/// The name of a message's kind, such as `WithWatermark`.
pub fn variant_name(message: &impl Debug) -> String {
    format!("{message:?}").chars().take_while(char::is_ascii_alphanumeric).collect()
}

#[cfg(test)]
mod tests {
    use firesteel_settings::Settings;
    use firesteel_sql::{Position, StatementText, substitute};

    use super::*;

    fn class(error: SparkError) -> &'static str {
        Failure::from(error).class
    }

    /// The value of a secret setting, once a statement has used it.
    fn substituted_secret(value: &str) -> String {
        let settings = Settings::from_iter([("my.password", value)]);
        substitute(StatementText { text: "${my.password}", at: Position::START }, &settings)
            .unwrap()
    }

    /// As Spark's `QueryExecutionErrors` and `ExecutionErrors` raise them.
    #[test]
    fn a_condition_decides_the_class_and_a_casts_target_refines_it() {
        let cast = |to| SparkError::new("CAST_INVALID_INPUT", "").with_parameter("targetType", to);
        assert_eq!(class(SparkError::new("DIVIDE_BY_ZERO", "")), ARITHMETIC);
        assert_eq!(class(cast("INT")), "java.lang.NumberFormatException");
        assert_eq!(class(cast("DATE")), DATETIME);
    }

    #[test]
    fn an_unlisted_condition_takes_its_class_from_where_it_was_raised() {
        let raised = |origin| class(SparkError { origin, ..SparkError::new("OTHER", "OVERFLOW") });
        assert_eq!(
            [Origin::Local, Origin::Task, Origin::Python].map(raised),
            [ANALYSIS, RUNTIME, "org.apache.spark.api.python.PythonException"]
        );
    }

    #[test]
    fn the_position_follows_the_message_with_columns_from_zero() {
        let failure = Failure::from(Position { line: 2, column: 8 }.error("A", "Text."));
        assert_eq!(failure.message, "[A] Text.; line 2 pos 7");
    }

    #[test]
    fn a_long_message_loses_its_middle_between_characters() {
        let message = format!("start{}end", "é".repeat(MESSAGE_BYTES));
        let status = Status::from(Failure::from(SparkError::plain(message)));
        assert!(status.message().starts_with("start") && status.message().ends_with("end"));
        assert!(status.message().len() <= MESSAGE_BYTES + "\n...\n".len());
    }

    #[test]
    fn a_secret_is_hidden_in_the_message_and_the_parameters() {
        let name = format!("`{}`", substituted_secret("SEKRET11"));
        let error = SparkError::new("UNRESOLVED_COLUMN", format!("No column {name}."));
        let failure = Failure::from(error.with_parameter("objectName", name));
        assert_eq!(failure.message, "[UNRESOLVED_COLUMN] No column `(redacted)`.");
        assert_eq!(failure.parameters["objectName"], "`(redacted)`");
    }

    #[test]
    fn a_traceback_keeps_its_code_and_hides_the_secrets_in_its_exceptions() {
        let traceback = |secret: &str| {
            [
                "Traceback (most recent call last):",
                r#"  File "job.py", line 3, in parse"#,
                "    token = token + 1 if token == 'x' else int(text)",
                "                                           ^^^^^^^^^",
                &format!("ValueError: cannot use {secret}, or"),
                &format!("    {secret}"),
            ]
            .join("\n")
        };
        let error = SparkError::plain(traceback(&substituted_secret("SEKRET22")));
        let failure = Failure::from(SparkError { origin: Origin::Python, ..error });
        assert_eq!(failure.message, traceback("(redacted)"));
    }
}
