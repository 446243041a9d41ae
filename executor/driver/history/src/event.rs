//! The lines of an event log, with the fields that Spark's History Server insists on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Millis;

/// The job property that holds the text which the UI shows for the job.
pub const DESCRIPTION: &str = "spark.job.description";
/// The job property that holds the id of the query which the job belongs to.
pub const EXECUTION: &str = "spark.sql.execution.id";

/// Names with their values.
pub type Properties = BTreeMap<String, String>;
/// A list that Spark's reader needs, and that we neither fill nor read.
type Unused = Vec<serde_json::Value>;

/// Declares structs whose fields have Spark's names, and may be absent.
macro_rules! records {
    ($($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $kind:ty = $key:literal,)* })*) => {$(
        $(#[$about])*
        #[derive(Debug, Clone, Default, Serialize, Deserialize)]
        #[serde(default)]
        pub struct $name {$(
            $(#[$doc])*
            #[serde(rename = $key)]
            pub $field: $kind,
        )*}
    )*};
}

/// One line of an event log, as Spark's listeners know it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "Event")]
pub enum Event {
    /// The log's first line.
    #[serde(rename = "SparkListenerLogStart")]
    LogStart(LogStart),
    /// The settings that the application runs with.
    #[serde(rename = "SparkListenerEnvironmentUpdate")]
    Environment(Environment),
    /// The application has started.
    #[serde(rename = "SparkListenerApplicationStart")]
    ApplicationStart(Application),
    /// The application has ended. Only the time is filled in.
    #[serde(rename = "SparkListenerApplicationEnd")]
    ApplicationEnd(Application),
    /// An executor has joined.
    #[serde(rename = "SparkListenerExecutorAdded")]
    ExecutorAdded(Executor),
    /// A query has started.
    #[serde(rename = "org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart")]
    ExecutionStart(ExecutionStart),
    /// A query has ended, with all its jobs.
    #[serde(rename = "org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd")]
    ExecutionEnd(ExecutionEnd),
    /// A job has been submitted.
    #[serde(rename = "SparkListenerJobStart")]
    JobStart(JobStart),
    /// A job has succeeded or failed.
    #[serde(rename = "SparkListenerJobEnd")]
    JobEnd(JobEnd),
    /// An attempt of a stage has started.
    #[serde(rename = "SparkListenerStageSubmitted")]
    StageSubmitted(Stage),
    /// An attempt of a stage has succeeded or failed.
    #[serde(rename = "SparkListenerStageCompleted")]
    StageCompleted(Stage),
    /// An attempt of a task has started.
    #[serde(rename = "SparkListenerTaskStart")]
    TaskStart(TaskStart),
    /// An attempt of a task has succeeded, failed or been killed.
    #[serde(rename = "SparkListenerTaskEnd")]
    TaskEnd(TaskEnd),
    /// Any other of Spark's events, which reading passes over.
    #[serde(other)]
    Other,
}

records! {
    /// What a log says of itself.
    LogStart {
        /// The release of Spark whose format it has.
        version: String = "Spark Version",
    }
    /// What the application runs with.
    Environment {
        /// Its settings, with their secrets hidden.
        settings: Properties = "Spark Properties",
        /// Facts about the JVM, which only Spark's own logs have.
        jvm: Properties = "JVM Information",
        /// The JVM's system properties, which only Spark's own logs have.
        system: Properties = "System Properties",
        /// The JVM's class path, which only Spark's own logs have.
        classpath: Properties = "Classpath Entries",
    }
    /// The start or the end of an application.
    Application {
        /// The value of `spark.app.name`.
        name: String = "App Name",
        /// The value of `spark.app.id`.
        id: String = "App ID",
        /// Who runs it.
        user: String = "User",
        /// When it started or ended.
        time: Millis = "Timestamp",
    }
    /// The arrival of an executor.
    Executor {
        /// When it joined.
        time: Millis = "Timestamp",
        /// The id by which its tasks name it.
        id: String = "Executor ID",
        /// Where it runs, and how large it is.
        info: ExecutorInfo = "Executor Info",
    }
    /// Where an executor runs, and how large it is.
    ExecutorInfo {
        /// The machine that it runs on.
        host: String = "Host",
        /// How many cores it has.
        cores: u32 = "Total Cores",
        /// Links to its logs, by their names.
        logs: Properties = "Log Urls",
    }
    /// The start of a query.
    ExecutionStart {
        /// The number that its jobs have in the property [`EXECUTION`].
        id: u64 = "executionId",
        /// What the UI shows for it, such as its SQL.
        description: String = "description",
        /// A longer text, which Spark's UI shows on request.
        details: String = "details",
        /// Its plan, as text.
        plan_text: String = "physicalPlanDescription",
        /// Its plan, as a tree.
        plan: PlanInfo = "sparkPlanInfo",
        /// When it started.
        time: Millis = "time",
    }
    /// An operator of a query's plan, as Spark's UI draws it.
    PlanInfo {
        /// The kind of operator.
        name: String = "nodeName",
        /// The operator with its arguments, on one line.
        text: String = "simpleString",
        /// Its inputs, which are always left empty.
        #[serde(skip_deserializing)]
        children: Unused = "children",
        /// Further facts about it.
        metadata: Properties = "metadata",
        /// Its metrics, which are always left empty.
        #[serde(skip_deserializing)]
        metrics: Unused = "metrics",
    }
    /// The end of a query.
    ExecutionEnd {
        /// The id that its start had.
        id: u64 = "executionId",
        /// When it ended.
        time: Millis = "time",
    }
    /// The submission of a job.
    JobStart {
        /// The job's number in its application.
        id: u64 = "Job ID",
        /// When it was submitted.
        time: Millis = "Submission Time",
        /// The stages that it needs.
        stages: Vec<StageInfo> = "Stage Infos",
        /// The ids of those stages.
        stage_ids: Vec<u32> = "Stage IDs",
        /// Such as [`DESCRIPTION`] and [`EXECUTION`].
        properties: Properties = "Properties",
    }
    /// The end of a job.
    JobEnd {
        /// The id that its start had.
        id: u64 = "Job ID",
        /// When it ended.
        time: Millis = "Completion Time",
        /// Whether it succeeded.
        result: JobResult = "Job Result",
    }
    /// Whether a job succeeded.
    JobResult {
        /// `JobSucceeded` or `JobFailed`.
        result: String = "Result",
        /// The cause, if it failed.
        exception: Option<Exception> = "Exception",
    }
    /// The cause of a job's failure.
    Exception {
        /// The error's text.
        message: Option<String> = "Message",
        /// The JVM's stack trace, which is always left empty.
        #[serde(skip_deserializing)]
        trace: Unused = "Stack Trace",
    }
    /// The start or the end of a stage's attempt.
    Stage {
        /// The stage as it is at that time.
        info: StageInfo = "Stage Info",
    }
    /// One attempt of a stage.
    StageInfo {
        /// The stage's number in its application.
        id: u32 = "Stage ID",
        /// Which attempt this is, from 0.
        attempt: u32 = "Stage Attempt ID",
        /// What the UI calls it.
        name: String = "Stage Name",
        /// How many tasks the attempt has.
        tasks: u32 = "Number of Tasks",
        /// The stages whose output it reads.
        parents: Vec<u32> = "Parent IDs",
        /// A longer text, which Spark's UI shows on request.
        details: String = "Details",
        /// When the attempt started, if it has.
        submitted: Option<Millis> = "Submission Time",
        /// When the attempt ended, if it has.
        completed: Option<Millis> = "Completion Time",
        /// The error's text, if it failed.
        failure: Option<String> = "Failure Reason",
        /// Its RDDs, which are always left empty.
        #[serde(skip_deserializing)]
        rdds: Unused = "RDD Info",
        /// Its operators, from the top down. Spark's readers pass over this.
        plan: Vec<Operator> = "Firesteel Plan",
    }
    /// One operator of a stage's plan.
    Operator {
        /// How many operators are above it.
        depth: u32 = "Depth",
        /// The operator with its arguments, on one line.
        text: String = "Text",
        /// The rows that it gave, summed over the attempts whose results were used.
        rows: Option<u64> = "Rows",
        /// Its time in those attempts, with that of the operators below it.
        nanos: Option<u64> = "Nanoseconds",
    }
    /// The start of a task's attempt.
    TaskStart {
        /// The id of its stage.
        stage: u32 = "Stage ID",
        /// The attempt of that stage.
        stage_attempt: u32 = "Stage Attempt ID",
        /// Which task it is, and where it runs.
        info: TaskInfo = "Task Info",
    }
    /// The end of a task's attempt.
    TaskEnd {
        /// The id of its stage.
        stage: u32 = "Stage ID",
        /// The attempt of that stage.
        stage_attempt: u32 = "Stage Attempt ID",
        /// `ShuffleMapTask` or `ResultTask`.
        kind: String = "Task Type",
        /// How it ended.
        reason: Reason = "Task End Reason",
        /// Which task it is, and where and when it ran.
        info: TaskInfo = "Task Info",
        /// What it read, wrote and spent.
        metrics: TaskMetrics = "Task Metrics",
    }
    /// One attempt of a task.
    TaskInfo {
        /// A number that no other attempt in the application has.
        id: u64 = "Task ID",
        /// The task's index in its stage.
        partition: u32 = "Index",
        /// Which attempt of the task this is, from 0.
        attempt: u32 = "Attempt",
        /// When it started.
        launched: Millis = "Launch Time",
        /// When it ended, or 0 while it runs.
        finished: Millis = "Finish Time",
        /// The id of the executor that runs it.
        executor: String = "Executor ID",
        /// That executor's machine.
        host: String = "Host",
        /// How near it ran to its data, such as `ANY`.
        locality: String = "Locality",
        /// Whether it is a copy of a slow attempt.
        speculative: bool = "Speculative",
        /// When the driver began to fetch its result, or 0.
        fetching_since: Millis = "Getting Result Time",
        /// Whether it has failed.
        failed: bool = "Failed",
        /// Whether it has been killed.
        killed: bool = "Killed",
    }
    /// How a task's attempt ended.
    Reason {
        /// Spark's name for the ending, such as `Success` or `ExceptionFailure`.
        kind: String = "Reason",
        /// The class of the exception, if it failed with one.
        #[serde(skip_serializing_if = "Option::is_none")]
        class: Option<String> = "Class Name",
        /// The error's text, if it failed.
        #[serde(skip_serializing_if = "Option::is_none")]
        description: Option<String> = "Description",
        /// The JVM's stack trace, which is always left empty.
        #[serde(skip_deserializing)]
        trace: Unused = "Stack Trace",
        /// Its updates of accumulators, which are always left empty.
        #[serde(skip_deserializing)]
        updates: Unused = "Accumulator Updates",
    }
    /// What a task's attempt read, wrote and spent.
    TaskMetrics {
        /// How long it ran on its executor.
        run_time: Millis = "Executor Run Time",
        /// What it read.
        input: Input = "Input Metrics",
        /// What it wrote to a shuffle.
        output: ShuffleWrite = "Shuffle Write Metrics",
        /// How long its code took to load.
        load_time: Millis = "Executor Deserialize Time",
        /// The size of the result that it sent to the driver.
        result_bytes: u64 = "Result Size",
        /// How long the JVM collected garbage.
        gc_time: Millis = "JVM GC Time",
        /// How long its result took to encode.
        result_time: Millis = "Result Serialization Time",
        /// The size in memory of what it spilled.
        memory_spilled: u64 = "Memory Bytes Spilled",
        /// The size on disk of what it spilled.
        disk_spilled: u64 = "Disk Bytes Spilled",
    }
    /// What a task read.
    Input {
        /// Its size in bytes.
        bytes: u64 = "Bytes Read",
        /// Its size in rows.
        records: u64 = "Records Read",
    }
    /// What a task wrote to a shuffle.
    ShuffleWrite {
        /// Its size in bytes.
        bytes: u64 = "Shuffle Bytes Written",
        /// How long the writing took, in nanoseconds.
        time: u64 = "Shuffle Write Time",
    }
}
