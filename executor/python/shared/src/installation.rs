//! A process's private folder: our Python package, a socket, and the application's files.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use firesteel_settings::{Settings, known};
use tempfile::TempDir;
use tokio::process::Command;

macro_rules! package {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../firesteel/", $name, ".py")))),*]
    };
}

/// It travels in the binary, so an image needs only Python and PySpark.
const PACKAGE: [(&str, &str); 38] = package![
    "__init__",
    "classic_values",
    "frames",
    "rows",
    "sequence_file",
    "stage",
    "steps",
    "wire",
    "bridge/__init__",
    "bridge/conf",
    "bridge/context",
    "bridge/delta",
    "bridge/driver",
    "bridge/graph",
    "bridge/hadoop",
    "bridge/imports",
    "bridge/jobs",
    "bridge/jvm",
    "bridge/launch",
    "bridge/public_classes",
    "bridge/rdd",
    "bridge/session",
    "bridge/sources",
    "bridge/stand_in",
    "bridge/status",
    "bridge/sql/__init__",
    "bridge/sql/channel",
    "bridge/sql/frame",
    "bridge/sql/missing",
    "bridge/sql/session",
    "worker/__init__",
    "worker/columns",
    "worker/functions",
    "worker/operator",
    "worker/tables",
    "worker/memory",
    "worker/parent",
    "worker/task"
];

pub struct Installation(TempDir);

impl Installation {
    pub fn create(parent: &Path) -> io::Result<Self> {
        let mut private = tempfile::Builder::new();
        private.prefix("firesteel-python-").permissions(PermissionsExt::from_mode(0o700));
        let installation = Self(private.tempdir_in(std::path::absolute(parent)?)?);
        for folder in ["files", "scratch", "firesteel/bridge/sql", "firesteel/worker"] {
            fs::create_dir_all(installation.folder().join(folder))?;
        }
        for (name, source) in PACKAGE {
            fs::write(installation.folder().join(format!("firesteel/{name}.py")), source)?;
        }
        Ok(installation)
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    /// `SparkFiles.getRootDirectory()`.
    pub fn files(&self) -> PathBuf {
        self.folder().join("files")
    }

    /// Runs `main` in one of the package's modules. `python` may lie in an unpacked archive.
    pub fn command(&self, python: &str, module: &str) -> Command {
        let unpacked =
            Some(self.files().join(python)).filter(|own| python.contains('/') && own.exists());
        let mut command = Command::new(unpacked.unwrap_or_else(|| python.into()));
        let start = format!(
            "import sys; sys.path[0] = sys.argv[1]; from firesteel.{module} import main; main(*sys.argv[1:])"
        );
        command.args(["-c", &start]).arg(self.folder()).env("PYTHONUNBUFFERED", "YES");
        // Every process must hash a key alike.
        command.env("PYTHONHASHSEED", env::var_os("PYTHONHASHSEED").unwrap_or_else(|| "0".into()));
        command.envs(spark_home_path().map(|path| ("PYTHONPATH", path)));
        // In a pod, programs expect the application's files in their working folder.
        if env::var_os(firesteel_settings::env::TERMINATION_LOG).is_some() {
            command.current_dir(self.files());
        }
        command
    }
}

/// Apache's images keep PySpark under `SPARK_HOME`, where only `spark-submit` looks for it.
fn spark_home_path() -> Option<std::ffi::OsString> {
    env::var_os(firesteel_settings::env::TERMINATION_LOG)?;
    let python = PathBuf::from(env::var_os("SPARK_HOME")?).join("python");
    let libraries = fs::read_dir(python.join("lib")).ok()?.flatten().map(|entry| entry.path());
    let archives = libraries.filter(|path| path.extension().is_some_and(|it| it == "zip"));
    let own =
        env::var_os("PYTHONPATH").into_iter().flat_map(|it| Vec::from_iter(env::split_paths(&it)));
    env::join_paths(own.chain([python]).chain(archives)).ok()
}

/// The interpreter of the workers, or of the driver, chosen in Spark's order.
pub fn interpreter(settings: &Settings, for_driver: bool) -> String {
    let setting = |own, applies: bool| settings.text(own).filter(|_| applies).map(str::to_owned);
    let variable = |name, applies: bool| env::var(name).ok().filter(|_| applies);
    setting(known::DRIVER_PYTHON, for_driver)
        .or_else(|| setting(known::PYTHON, true))
        .or_else(|| variable("PYSPARK_DRIVER_PYTHON", for_driver))
        .or_else(|| variable("PYSPARK_PYTHON", true))
        .or_else(own_environments)
        .unwrap_or_else(|| "python3".into())
}

/// That of the virtual environment which this program was installed into, active or not.
fn own_environments() -> Option<String> {
    let program = env::current_exe().ok()?;
    let root = program.parent()?.parent().filter(|root| root.join("pyvenv.cfg").exists())?;
    root.join("bin/python3").into_os_string().into_string().ok()
}

pub fn cannot_start(python: &str, cause: impl std::fmt::Display) -> String {
    format!("cannot start {python} (see PYSPARK_PYTHON): {cause}")
}
