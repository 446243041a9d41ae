//! The `firesteel` command, run as a user or the kubelet runs it.
#![cfg(test)]

mod endings;
mod help;
mod manifests;
mod pods;
mod submit;

use std::fs;
use std::process::{Command, Output};

use tempfile::TempDir;

const SUM: &str =
    "SELECT sum(n) AS total FROM (SELECT count(*) AS n FROM range(5000) GROUP BY id % 7)";
const SUM_TABLE: &str = "+-----+\n|total|\n+-----+\n| 5000|\n+-----+\n";

/// The folder that the command runs in, with another for its temporary files.
struct TestSession {
    files: TempDir,
    temporary: TempDir,
}

impl TestSession {
    fn with(files: &[(&str, &str)]) -> Self {
        let session = Self { files: TempDir::new().unwrap(), temporary: TempDir::new().unwrap() };
        for (name, text) in files {
            fs::write(session.files.path().join(name), text).unwrap();
        }
        session
    }

    /// `arguments` are separated by spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_firesteel"));
        command.args(arguments.split(' ')).current_dir(&self.files);
        command.env_clear().env("TMPDIR", self.temporary.path());
        command
    }

    /// Its standard output and standard error. It must leave no temporary file.
    fn run(&self, arguments: &str, exit_code: i32) -> (String, String) {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        let (stdout, stderr) =
            (String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap());
        assert_eq!(status.code(), Some(exit_code), "{arguments}: {stderr}");
        assert!(self.is_tidy(), "{arguments}");
        (stdout, stderr)
    }

    fn is_tidy(&self) -> bool {
        self.temporary.path().read_dir().unwrap().next().is_none()
    }
}

#[track_caller]
fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
