//! The lines of an event log, with the fields that Spark's History Server insists on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Millis;

pub const DESCRIPTION: &str = "spark.job.description";
pub const EXECUTION: &str = "spark.sql.execution.id";

pub type Properties = BTreeMap<String, String>;
/// A list that Spark's reader needs, and that we neither fill nor read.
type Unused = Vec<serde_json::Value>;

/// Declares structs whose fields have Spark's names, and may be absent.
macro_rules! records {
    ($($name:ident { $($(#[$doc:meta])* $field:ident: $kind:ty = $key:literal,)* })*) => {$(
        #[derive(Debug, Clone, Default, Serialize, Deserialize)]
        #[serde(default)]
        pub struct $name {$(
            $(#[$doc])*
            #[serde(rename = $key)]
            pub $field: $kind,
        )*}
    )*};
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "Event")]
pub enum Event {
    #[serde(rename = "SparkListenerLogStart")]
    LogStart(LogStart),
    #[serde(rename = "SparkListenerEnvironmentUpdate")]
    Environment(Environment),
    #[serde(rename = "SparkListenerApplicationStart")]
    ApplicationStart(Application),
    #[serde(rename = "SparkListenerApplicationEnd")]
    ApplicationEnd(Application),
    #[serde(rename = "SparkListenerExecutorAdded")]
    ExecutorAdded(Executor),
    #[serde(rename = "org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart")]
    ExecutionStart(ExecutionStart),
    #[serde(rename = "org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd")]
    ExecutionEnd(ExecutionEnd),
    #[serde(rename = "SparkListenerJobStart")]
    JobStart(JobStart),
    #[serde(rename = "SparkListenerJobEnd")]
    JobEnd(JobEnd),
    #[serde(rename = "SparkListenerStageSubmitted")]
    StageSubmitted(Stage),
    #[serde(rename = "SparkListenerStageCompleted")]
    StageCompleted(Stage),
    #[serde(rename = "SparkListenerTaskStart")]
    TaskStart(TaskStart),
    #[serde(rename = "SparkListenerTaskEnd")]
    TaskEnd(TaskEnd),
    #[serde(other)]
    Other,
}

records! {
    LogStart {
        version: String = "Spark Version",
    }
    Environment {
        settings: Properties = "Spark Properties",
        jvm: Properties = "JVM Information",
        system: Properties = "System Properties",
        classpath: Properties = "Classpath Entries",
    }
    Application {
        name: String = "App Name",
        id: String = "App ID",
        user: String = "User",
        time: Millis = "Timestamp",
    }
    Executor {
        time: Millis = "Timestamp",
        id: String = "Executor ID",
        info: ExecutorInfo = "Executor Info",
    }
    ExecutorInfo {
        host: String = "Host",
        cores: u32 = "Total Cores",
        logs: Properties = "Log Urls",
    }
    ExecutionStart {
        id: u64 = "executionId",
        description: String = "description",
        details: String = "details",
        plan_text: String = "physicalPlanDescription",
        plan: PlanInfo = "sparkPlanInfo",
        time: Millis = "time",
    }
    PlanInfo {
        name: String = "nodeName",
        text: String = "simpleString",
        #[serde(skip_deserializing)]
        children: Unused = "children",
        metadata: Properties = "metadata",
        #[serde(skip_deserializing)]
        metrics: Unused = "metrics",
    }
    ExecutionEnd {
        id: u64 = "executionId",
        time: Millis = "time",
    }
    JobStart {
        id: u64 = "Job ID",
        time: Millis = "Submission Time",
        stages: Vec<StageInfo> = "Stage Infos",
        stage_ids: Vec<u32> = "Stage IDs",
        properties: Properties = "Properties",
    }
    JobEnd {
        id: u64 = "Job ID",
        time: Millis = "Completion Time",
        result: JobResult = "Job Result",
    }
    JobResult {
        result: String = "Result",
        exception: Option<Exception> = "Exception",
    }
    Exception {
        message: Option<String> = "Message",
        #[serde(skip_deserializing)]
        trace: Unused = "Stack Trace",
    }
    Stage {
        info: StageInfo = "Stage Info",
    }
    StageInfo {
        id: u32 = "Stage ID",
        attempt: u32 = "Stage Attempt ID",
        name: String = "Stage Name",
        tasks: u32 = "Number of Tasks",
        parents: Vec<u32> = "Parent IDs",
        details: String = "Details",
        submitted: Option<Millis> = "Submission Time",
        completed: Option<Millis> = "Completion Time",
        failure: Option<String> = "Failure Reason",
        #[serde(skip_deserializing)]
        rdds: Unused = "RDD Info",
        /// From the top down. Spark's readers pass over it.
        plan: Vec<Operator> = "Firesteel Plan",
    }
    Operator {
        depth: u32 = "Depth",
        text: String = "Text",
        /// Summed over the tasks that won, like its time.
        rows: Option<u64> = "Rows",
        /// With the time of the operators below it.
        nanos: Option<u64> = "Nanoseconds",
    }
    TaskStart {
        stage: u32 = "Stage ID",
        stage_attempt: u32 = "Stage Attempt ID",
        info: TaskInfo = "Task Info",
    }
    TaskEnd {
        stage: u32 = "Stage ID",
        stage_attempt: u32 = "Stage Attempt ID",
        kind: String = "Task Type",
        reason: Reason = "Task End Reason",
        info: TaskInfo = "Task Info",
        metrics: TaskMetrics = "Task Metrics",
    }
    TaskInfo {
        id: u64 = "Task ID",
        partition: u32 = "Index",
        attempt: u32 = "Attempt",
        launched: Millis = "Launch Time",
        finished: Millis = "Finish Time",
        executor: String = "Executor ID",
        host: String = "Host",
        locality: String = "Locality",
        speculative: bool = "Speculative",
        fetching_since: Millis = "Getting Result Time",
        failed: bool = "Failed",
        killed: bool = "Killed",
    }
    Reason {
        kind: String = "Reason",
        #[serde(skip_serializing_if = "Option::is_none")]
        class: Option<String> = "Class Name",
        #[serde(skip_serializing_if = "Option::is_none")]
        description: Option<String> = "Description",
        #[serde(skip_deserializing)]
        trace: Unused = "Stack Trace",
        #[serde(skip_deserializing)]
        updates: Unused = "Accumulator Updates",
    }
    TaskMetrics {
        run_time: Millis = "Executor Run Time",
        input: Input = "Input Metrics",
        output: ShuffleWrite = "Shuffle Write Metrics",
        load_time: Millis = "Executor Deserialize Time",
        result_bytes: u64 = "Result Size",
        gc_time: Millis = "JVM GC Time",
        result_time: Millis = "Result Serialization Time",
        memory_spilled: u64 = "Memory Bytes Spilled",
        disk_spilled: u64 = "Disk Bytes Spilled",
    }
    Input {
        bytes: u64 = "Bytes Read",
        records: u64 = "Records Read",
    }
    ShuffleWrite {
        bytes: u64 = "Shuffle Bytes Written",
        time: u64 = "Shuffle Write Time",
    }
}
