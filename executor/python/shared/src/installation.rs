//! A process's private folder: our Python package, a socket, and the application's files.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use firesteel_settings::{Settings, known};
use tempfile::TempDir;
use tokio::process::Command;

/// The path and the text of each file of our Python package, as `build.rs` lists them. It travels
/// in the binary, so an image needs only Python and PySpark.
const PACKAGE: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/package.rs"));

/// A temporary folder with our Python package and the application's files. Dropping it deletes it.
pub struct Installation(TempDir);

impl Installation {
    /// Writes the package into a new folder in `parent`, which only this user can enter.
    pub fn create(parent: &Path) -> io::Result<Self> {
        let mut private = tempfile::Builder::new();
        private.prefix("firesteel-python-").permissions(PermissionsExt::from_mode(0o700));
        let installation = Self(private.tempdir_in(std::path::absolute(parent)?)?);
        for folder in ["files", "scratch"] {
            fs::create_dir(installation.folder().join(folder))?;
        }
        for (path, source) in PACKAGE {
            let file = installation.folder().join(path);
            file.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(file, source)?;
        }
        Ok(installation)
    }

    /// The folder's absolute path.
    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    /// The folder of the application's files, which `SparkFiles.getRootDirectory()` gives.
    pub fn files(&self) -> PathBuf {
        self.folder().join("files")
    }

    /// A command that runs `main` in one of the package's modules. `python` may be a path into an
    /// unpacked archive.
    pub fn command(&self, python: &str, module: &str) -> Command {
        let unpacked =
            Some(self.files().join(python)).filter(|path| python.contains('/') && path.exists());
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
    let archives =
        libraries.filter(|path| path.extension().is_some_and(|extension| extension == "zip"));
    let inherited = env::var_os("PYTHONPATH")
        .into_iter()
        .flat_map(|paths| Vec::from_iter(env::split_paths(&paths)));
    env::join_paths(inherited.chain([python]).chain(archives)).ok()
}

/// The interpreter of the workers, or of the driver, chosen in Spark's order.
pub fn interpreter(settings: &Settings, for_driver: bool) -> String {
    let setting = |key, applies: bool| settings.text(key).filter(|_| applies).map(str::to_owned);
    let variable = |name, applies: bool| env::var(name).ok().filter(|_| applies);
    setting(known::DRIVER_PYTHON, for_driver)
        .or_else(|| setting(known::PYTHON, true))
        .or_else(|| variable("PYSPARK_DRIVER_PYTHON", for_driver))
        .or_else(|| variable("PYSPARK_PYTHON", true))
        .or_else(virtual_environment_python)
        .unwrap_or_else(|| "python3".into())
}

/// The interpreter of the virtual environment that this program is installed in, active or not.
fn virtual_environment_python() -> Option<String> {
    let program = env::current_exe().ok()?;
    let root = program.parent()?.parent().filter(|root| root.join("pyvenv.cfg").exists())?;
    root.join("bin/python3").into_os_string().into_string().ok()
}

/// The message for an interpreter that did not start, which says how to choose another.
pub fn cannot_start(python: &str, cause: impl std::fmt::Display) -> String {
    format!("cannot start {python} (see PYSPARK_PYTHON): {cause}")
}
