//! How large an application's pods are, and how the operator treats them.

use std::time::Duration;

crate::setting::settings! {
    /// How many executors there are. By default 1, or none at first under dynamic allocation.
    EXECUTORS: u32 = number("executor.instances");
    /// An executor runs one task for each core.
    EXECUTOR_CORES: u32 = positive("executor.cores", "1");
    /// The cores that a task counts for.
    TASK_CORES: u32 = positive("task.cpus", "1");
    /// An executor's memory, without its overhead.
    EXECUTOR_MEMORY: u64 = mebibytes("executor.memory", "1g");
    /// Memory added to an executor's pod. By default the overhead factor's share, or the minimum overhead if that is more.
    EXECUTOR_OVERHEAD: u64 = mebibytes("executor.memoryOverhead");
    /// The share of an executor's memory that is added as overhead. By default `spark.kubernetes.memoryOverheadFactor`.
    EXECUTOR_OVERHEAD_FACTOR: f64 = overhead("executor.memoryOverheadFactor");
    /// The least overhead that the factor gives an executor.
    EXECUTOR_MIN_OVERHEAD: u64 = mebibytes("executor.minMemoryOverhead", "384m");
    /// Added to the pods of a Python application's executors.
    PYTHON_MEMORY: u64 = mebibytes("executor.pyspark.memory", "0");
    /// Whether `spark.memory.offHeap.size` is added to executors' pods.
    OFF_HEAP: bool = flag("memory.offHeap.enabled", "false");
    /// Off-heap memory, which an executor may use like its other memory.
    OFF_HEAP_SIZE: u64 = bytes("memory.offHeap.size", "0");
    /// The cores that the driver's pod asks for.
    DRIVER_CORES: u32 = positive("driver.cores", "1");
    /// The driver's memory. Under `local[N]` it is the whole run's, and by default half of the machine's.
    DRIVER_MEMORY: u64 = mebibytes("driver.memory", "1g");
    /// Memory added to the driver's pod. By default the overhead factor's share, or the minimum overhead if that is more.
    DRIVER_OVERHEAD: u64 = mebibytes("driver.memoryOverhead");
    /// The share of the driver's memory that is added as overhead. By default `spark.kubernetes.memoryOverheadFactor`.
    DRIVER_OVERHEAD_FACTOR: f64 = overhead("driver.memoryOverheadFactor");
    /// The least overhead that the factor gives the driver.
    DRIVER_MIN_OVERHEAD: u64 = mebibytes("driver.minMemoryOverhead", "384m");
    /// The overhead factor of a role that sets none. By default 0.1, or 0.4 for Python and R.
    OVERHEAD_FACTOR: f64 = overhead("kubernetes.memoryOverheadFactor");
    /// Folders for shuffle and spill files, separated by commas. In a pod, each is a volume.
    LOCAL_DIRS: String = text("local.dir");
    /// Whether the volumes for shuffle and spill files are in memory.
    LOCAL_DIRS_IN_MEMORY: bool = flag("kubernetes.local.dirs.tmpfs", "false");
    /// The executor pods that are made at once, up to 500.
    POD_BATCH: u32 = positive("kubernetes.allocation.batch.size", "20");
    /// The pause between two batches of executor pods.
    POD_BATCH_DELAY: Duration = milliseconds("kubernetes.allocation.batch.delay", "1s");
    /// The most executor pods that may wait to start.
    MAX_PENDING_PODS: u32 = positive("kubernetes.allocation.maxPendingPods");
    /// The executor pods that may fail. By default twice the executors, from 3 to 1,000.
    MAX_POD_FAILURES: usize = number("executor.maxNumFailures");
    /// How long an executor pod's failure counts. By default for good.
    POD_FAILURE_VALIDITY: Duration = milliseconds("executor.failuresValidityInterval");
    /// If false, executor pods stay for their logs.
    DELETE_ENDED_EXECUTORS: bool = flag("kubernetes.executor.deleteOnTermination", "true");
    /// How long a missing image, secret, volume or service account, or a stuck container, may hold up a pod.
    POD_START_TIMEOUT: Duration = seconds("firesteel.pod.startTimeout", "30s");
    /// How long the driver's node may be not ready before the run fails. It needs the chart's `offers.enable`.
    LOST_NODE_TIMEOUT: Duration = seconds("firesteel.driver.lostNodeTimeout", "30s");
}
