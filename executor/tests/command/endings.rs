//! However a local run ends, no process and no file outlives it.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Stdio};
use std::{fs, iter};

use rustix::process::{Pid, Signal, kill_process};

use crate::{SUM, TestSession, assert_contains};

/// A run that has answered its first query and will never finish its second.
struct Endless {
    session: TestSession,
    process: Child,
}

impl Endless {
    fn start(master: &str) -> Self {
        let script = format!("{SUM}; SELECT max(id % 7) FROM range(1000000000000)");
        let session = TestSession::with(&[("job.sql", &script)]);
        let mut command = session.command(&format!("submit --master {master} job.sql"));
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        process.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        Self { session, process }
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    /// Children share the pipe, so it ends only when the last of them has exited.
    fn rest_of_stderr(&mut self) -> String {
        let mut text = String::new();
        self.process.stderr.take().unwrap().read_to_string(&mut text).unwrap();
        text
    }

    fn children(&self) -> Vec<Pid> {
        let parent_line = format!("\nPPid:\t{}\n", self.process.id());
        let child = |entry: fs::DirEntry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            fs::read_to_string(entry.path().join("status"))
                .ok()?
                .contains(&parent_line)
                .then_some(pid)
        };
        fs::read_dir("/proc").unwrap().flatten().filter_map(child).collect()
    }
}

impl Drop for Endless {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
fn a_signal_ends_the_run_with_a_shells_exit_code() {
    let masters = ["local[1]", "local-cluster[2,1,512]"];
    for (master, (signal, code)) in iter::zip(masters, [(Signal::INT, 130), (Signal::TERM, 143)]) {
        let mut run = Endless::start(master);
        run.signal(signal);
        assert_contains(&run.rest_of_stderr(), "stopped by SIG");
        assert_eq!(run.process.wait().unwrap().code(), Some(code));
        assert!(run.session.is_tidy());
    }
}

#[test]
fn executor_processes_tidy_up_and_exit_when_the_command_is_killed() {
    let mut run = Endless::start("local-cluster[2,1,512]");
    run.signal(Signal::KILL);
    run.rest_of_stderr();
    assert!(run.session.is_tidy());
}

#[test]
#[cfg(target_os = "linux")]
fn an_executor_process_that_is_killed_is_restarted() {
    let mut run = Endless::start("local-cluster[1,1,512]");
    let [first] = run.children()[..] else { panic!("expected one child") };
    kill_process(first, Signal::KILL).unwrap();
    let mut lines = BufReader::new(run.process.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("restarting executor 1")));
    while run.children().iter().all(|child| *child == first) {
        assert!(run.process.try_wait().unwrap().is_none());
    }
}
