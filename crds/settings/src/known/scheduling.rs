//! The scheduler's rules.

use std::time::Duration;

crate::setting::settings! {
    /// The tries of a task. Setting it gives Spark's behaviour: that many tries of any error, and no more.
    TASK_ATTEMPTS: u32 = positive("task.maxFailures", "4");
    /// The stage retries that a task's errors earn.
    STAGE_RETRIES: u32 = number("firesteel.stage.maxRetries", "4");
    /// The attempts in a row that a stage may lose for lack of input.
    CONSECUTIVE_STAGE_ATTEMPTS: u32 = positive("stage.maxConsecutiveAttempts", "4");
    /// All the attempts of a stage. By default there is no limit.
    STAGE_ATTEMPTS: u32 = positive("stage.maxAttempts");
    /// Whether a stage attempt is not counted if it failed for output that a draining executor took with it.
    IGNORE_DRAIN_FAILURES: bool = flag("stage.ignoreDecommissionFetchFailure", "true");
    /// Whether a failed fetch writes off the output of the whole node.
    UNREGISTER_HOST: bool = flag("files.fetchFailure.unRegisterOutputOnHost", "false");
    /// The silence after which an executor is lost. It replaces `spark.network.timeout`.
    EXECUTOR_TIMEOUT: Duration = period_seconds("firesteel.executor.timeout", "10s");
    /// The tasks that wait at an executor, for each slot. By default 10 ms of work, from 2 to 256 tasks.
    QUEUE_PER_SLOT: u32 = number("firesteel.executor.queuedTasksPerSlot");
    /// Whether an OOM kill halves the tasks that an executor runs at once.
    FEWER_TASKS_AFTER_OOM: bool = flag("kubernetes.allocation.recoveryMode.enabled", "true");
    /// How jobs share slots: `FIFO` or `FAIR`.
    SCHEDULER_MODE: String = text("scheduler.mode", "FIFO");
    /// A file of FAIR pools, which a Python driver reads.
    POOLS_FILE: String = text("scheduler.allocation.file");
    /// How often waiting tasks are offered slots again.
    REVIVE_INTERVAL: Duration = period_milliseconds("scheduler.revive.interval", "1s");
    /// How long the first job may go without a slot before a warning.
    STARVATION_TIMEOUT: Duration = period_milliseconds("starvation.timeout", "15s");
    /// How often a barrier stage looks for enough slots.
    BARRIER_CHECK_INTERVAL: Duration = period_seconds("scheduler.barrier.maxConcurrentTasksCheck.interval", "15s");
    /// How many times a barrier stage looks for enough slots before its job fails.
    BARRIER_CHECKS: u32 = positive("scheduler.barrier.maxConcurrentTasksCheck.maxFailures", "40");
    /// How long tasks wait for the places that they prefer, at each level.
    LOCALITY_WAIT: Duration = milliseconds("locality.wait", "3s");
    /// How long tasks wait for a preferred executor. By default `spark.locality.wait`.
    PROCESS_WAIT: Duration = milliseconds("locality.wait.process");
    /// How long tasks wait for a preferred node. By default `spark.locality.wait`.
    NODE_WAIT: Duration = milliseconds("locality.wait.node");
    /// How long tasks wait for a preferred zone. By default `spark.locality.wait`.
    RACK_WAIT: Duration = milliseconds("locality.wait.rack");
    /// Whether every launch starts the wait anew.
    LEGACY_WAIT_RESET: bool = flag("locality.wait.legacyResetOnTaskLaunch", "false");
    /// Whether a task prefers the nodes that hold much of its shuffle input.
    REDUCE_LOCALITY: bool = flag("shuffle.reduceLocality.enabled", "true");
    /// Whether slow tasks get [copies](scheduling.md#speculation).
    SPECULATION: bool = flag("speculation", "false");
    /// How often tasks are judged.
    SPECULATION_INTERVAL: Duration = period_milliseconds("speculation.interval", "100ms");
    /// The share of a stage's tasks that must have ended before the rest are judged by their time.
    SPECULATION_QUANTILE: f64 = share("speculation.quantile", "0.9");
    /// How many times slower than its peers a task must be.
    SPECULATION_MULTIPLIER: f64 = factor("speculation.multiplier", "3");
    /// No shorter task is copied.
    SPECULATION_MIN_RUNTIME: Duration = milliseconds("speculation.minTaskRuntime", "100ms");
    /// In a stage that fits on one executor, a longer task is copied.
    SPECULATION_DURATION: Duration = milliseconds("speculation.task.duration.threshold");
    /// Whether tasks are judged by the rate at which they read.
    SPECULATION_BY_RATE: bool = flag("speculation.efficiency.enabled", "true");
    /// A task that reads at more than this share of its peers' rate is not copied.
    SPECULATION_RATE: f64 = share("speculation.efficiency.processRateMultiplier", "0.75");
    /// How long a speculation pod is expected to take to start.
    SPECULATION_POD_START: Duration = seconds("firesteel.speculation.podStartTime", "2s");
    /// Whether executors and nodes on which tasks fail are avoided.
    EXCLUDE: bool = flag("excludeOnFailure.enabled", "false");
    /// Whether a task or a stage avoids where it has failed. By default `spark.excludeOnFailure.enabled`.
    EXCLUDE_IN_STAGES: bool = flag("excludeOnFailure.taskAndStage.enabled");
    /// Whether the whole application avoids where tasks have failed. By default `spark.excludeOnFailure.enabled`.
    EXCLUDE_IN_APPLICATION: bool = flag("excludeOnFailure.application.enabled");
    /// The failures after which a task avoids an executor.
    TASK_FAILURES_PER_EXECUTOR: u32 = positive("excludeOnFailure.task.maxTaskAttemptsPerExecutor", "1");
    /// The failures after which a task avoids a node.
    TASK_FAILURES_PER_NODE: u32 = positive("excludeOnFailure.task.maxTaskAttemptsPerNode", "2");
    /// The failed tasks after which a stage avoids an executor.
    STAGE_FAILURES_PER_EXECUTOR: u32 = positive("excludeOnFailure.stage.maxFailedTasksPerExecutor", "2");
    /// The avoided executors after which a stage avoids their node.
    STAGE_EXECUTORS_PER_NODE: u32 = positive("excludeOnFailure.stage.maxFailedExecutorsPerNode", "2");
    /// The failed tasks after which the application avoids an executor.
    FAILURES_PER_EXECUTOR: u32 = positive("excludeOnFailure.application.maxFailedTasksPerExecutor", "2");
    /// The avoided executors after which the application avoids their node.
    EXECUTORS_PER_NODE: u32 = positive("excludeOnFailure.application.maxFailedExecutorsPerNode", "2");
    /// For how long the application avoids an executor or a node.
    EXCLUSION_TIMEOUT: Duration = period_milliseconds("excludeOnFailure.timeout", "1h");
    /// Whether one failed fetch makes the application avoid the executor that held the output.
    EXCLUDE_ON_FETCH_FAILURE: bool = flag("excludeOnFailure.application.fetchFailure.enabled", "false");
    /// Whether an avoided executor is replaced.
    KILL_EXCLUDED: bool = flag("excludeOnFailure.killExcludedExecutors", "false");
    /// Whether an avoided executor hands its output over before it is replaced.
    DRAIN_EXCLUDED: bool = flag("excludeOnFailure.killExcludedExecutors.decommission", "false");
    /// How long a task that avoids every executor waits for a new one.
    UNSCHEDULABLE_TIMEOUT: Duration = seconds("scheduler.excludeOnFailure.unschedulableTaskSetTimeout", "120s");
    /// Whether the number of executors follows the work.
    DYNAMIC_ALLOCATION: bool = flag("dynamicAllocation.enabled", "false");
    /// The fewest executors.
    MIN_EXECUTORS: u32 = number("dynamicAllocation.minExecutors", "0");
    /// The most executors. By default there is no limit.
    MAX_EXECUTORS: u32 = positive("dynamicAllocation.maxExecutors");
    /// The executors to start with, unless `spark.executor.instances` is more.
    INITIAL_EXECUTORS: u32 = number("dynamicAllocation.initialExecutors", "0");
    /// The share of the tasks that should have a slot.
    ALLOCATION_RATIO: f64 = share("dynamicAllocation.executorAllocationRatio", "1");
    /// How long tasks wait before more executors are asked for.
    BACKLOG_TIMEOUT: Duration = period_seconds("dynamicAllocation.schedulerBacklogTimeout", "1s");
    /// How long tasks wait before each later request for executors. By default as long as before the first.
    SUSTAINED_BACKLOG_TIMEOUT: Duration = period_seconds("dynamicAllocation.sustainedSchedulerBacklogTimeout");
    /// How long an idle executor stays.
    IDLE_TIMEOUT: Duration = seconds("dynamicAllocation.executorIdleTimeout", "60s");
    /// How long an idle executor stays if it holds cached partitions. By default for good.
    CACHED_IDLE_TIMEOUT: Duration = seconds("dynamicAllocation.cachedExecutorIdleTimeout");
    /// Whether an idle executor stays for its shuffle output.
    SHUFFLE_TRACKING: bool = flag("dynamicAllocation.shuffleTracking.enabled", "true");
    /// How long an idle executor stays for output that no job is using. By default until that is released.
    SHUFFLE_TIMEOUT: Duration = milliseconds("dynamicAllocation.shuffleTracking.timeout");
    /// Whether idle executors hand their output over before they go.
    DRAIN_WHEN_IDLE: bool = flag("decommission.enabled", "false");
    /// If false, no executor hands output over.
    HAND_OVER: bool = flag("storage.decommission.enabled", "true");
    /// If false, no executor hands shuffle output over.
    HAND_OVER_SHUFFLES: bool = flag("storage.decommission.shuffleBlocks.enabled", "true");
    /// How long after a drain begins its executor is expected to be gone. Tasks that would not end by then are copied.
    KILL_INTERVAL: Duration = seconds("executor.decommission.killInterval");
    /// How long a draining executor may take. After SIGTERM the default is 28 s, just within a pod's grace period.
    FORCE_KILL_TIMEOUT: Duration = seconds("executor.decommission.forceKillTimeout");
}
