//! From the error of a plan to the failure of its task.

use std::error::Error;
use std::iter;

use arrow::error::ArrowError;
use datafusion_common::DataFusionError;
use firesteel_functions::SparkError;
use firesteel_worker::{ErrorDetail, TaskError};

/// The failure that `error` causes, which says whether another attempt can help.
///
/// A [`TaskError`] that travelled through the plan comes back unchanged, and a Spark error keeps
/// its condition and parameters.
pub fn task_error(error: DataFusionError) -> TaskError {
    let mut causes = iter::successors(Some(&error as &dyn Error), |&error| error.source());
    if let Some(original) = causes.find_map(|cause| cause.downcast_ref::<TaskError>()) {
        return original.clone();
    }
    if let Some(spark) = SparkError::find(&error) {
        let detail = ErrorDetail {
            condition: spark.condition.clone().unwrap_or_default().into(),
            parameters: spark.parameters.clone().into_iter().collect(),
            ..ErrorDetail::default()
        };
        let (message, repeats) = (spark.to_string(), !spark.is_retryable);
        return TaskError::Failed { message, repeats, detail: Some(detail.into()) };
    }
    let (message, repeats) = match error.find_root() {
        DataFusionError::ResourcesExhausted(detail) => {
            (format!("out of memory; give executors more `memory`: {detail}"), false)
        }
        DataFusionError::External(cause) => (cause.to_string(), false),
        DataFusionError::ArrowError(cause, _) if !matches!(**cause, ArrowError::IoError(..)) => {
            (cause.to_string(), true)
        }
        root @ (DataFusionError::Plan(_) | DataFusionError::NotImplemented(_)) => {
            (root.strip_backtrace(), true)
        }
        _ => (error.strip_backtrace(), false),
    };
    TaskError::Failed { message, repeats, detail: None }
}
