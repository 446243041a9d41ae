//! What the processes of drivers and executors read as they start.

use std::net::IpAddr;
use std::time::Duration;

crate::setting::settings! {
    /// The most that one job may send to the driver. `0` is no limit.
    MAX_RESULT_SIZE: u64 = mebibytes("driver.maxResultSize", "1g");
    /// How far one read of a shuffle fetches ahead.
    BYTES_IN_FLIGHT: u64 = mebibytes("reducer.maxSizeInFlight", "48m");
    /// What an executor keeps of [RDDs cached in memory](python.md#caches). By default, its memory.
    CACHE_SIZE: u64 = mebibytes("firesteel.cache.size");
    /// The interpreter. It overrides `PYSPARK_PYTHON`.
    PYTHON: String = text("pyspark.python");
    /// The driver's interpreter, if it differs from the executors'.
    DRIVER_PYTHON: String = text("pyspark.driver.python");
    /// Where a Python worker's shuffle spills. By default a third of a slot's share, and at most `512m`.
    PYTHON_WORKER_MEMORY: u64 = mebibytes("python.worker.memory");
    /// [Files](python.md#files-for-every-process) for every Python process, separated by commas.
    FILES: String = text("files");
    /// Modules that every Python process can import, separated by commas.
    PYTHON_FILES: String = text("submit.pyFiles");
    /// Archives that are unpacked for every Python process, separated by commas.
    ARCHIVES: String = text("archives");
    /// Whether the driver serves the [web UI](web-ui.md).
    UI: bool = flag("ui.enabled", "true");
    /// The web UI's port, or the next free one if it is taken. `sc.uiWebUrl` has the port in use.
    UI_PORT: u16 = number("ui.port", "4040");
    /// Whether the UI listens beyond loopback. `sparkUIOptions` turns it on.
    UI_IS_PUBLIC: bool = flag("firesteel.ui.public", "false");
    /// Whether a terminal gets a SQL script's progress bar.
    CONSOLE_PROGRESS: bool = flag("ui.showConsoleProgress", "true");
    /// The folder of [event logs](web-ui.md#event-logs).
    EVENT_LOG_DIR: String = text("eventLog.dir");
    /// If false, no log is written, whatever the folder.
    EVENT_LOG: bool = flag("eventLog.enabled", "true");
    /// Settings whose names or values match it are hidden, besides [those that look secret](security.md).
    REDACTION: String = text("redaction.regex");
    /// Where a Spark Connect server in a pod listens.
    CONNECT_ADDRESS: IpAddr = number("connect.grpc.binding.address", "127.0.0.1");
    /// The port of a Spark Connect server in a pod.
    CONNECT_PORT: u16 = number("connect.grpc.binding.port", "15002");
    /// The token that Spark Connect clients must give.
    CONNECT_TOKEN: String = text("connect.authenticate.token");
    /// A folder with the Spark Connect server's `tls.crt` and `tls.key`.
    CONNECT_TLS: String = text("firesteel.connect.tls");
    /// How long a Spark Connect session lasts without a request.
    SESSION_TIMEOUT: Duration = milliseconds("connect.session.manager.defaultSessionTimeout", "1h");
    /// `python` makes executors start an interpreter early. The application's type sets it.
    LANGUAGE: String = text("firesteel.language");
}
