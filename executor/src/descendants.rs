//! Stops and continues all the processes that stem from one process.

use std::collections::{HashMap, HashSet};
use std::{fs, io};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, getpid, kill_process, set_child_subreaper};

/// Makes this process the parent of any descendant whose own parent exits, so a daemon stays one.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(set_child_subreaper(Some(getpid()))?)
}

/// The descendants of a process that have been stopped. Dropping it continues them.
pub struct Paused {
    ancestor: u32,
    stopped: HashSet<u32>,
}

impl Paused {
    /// Stops nothing yet.
    pub fn below(ancestor: u32) -> Self {
        Self { ancestor, stopped: HashSet::new() }
    }

    /// Stops every descendant that runs. One that its program had stopped stays that program's.
    pub fn stop_all(&mut self) -> io::Result<()> {
        // A process may start another between the look and the signal.
        let mut found_new = true;
        while std::mem::take(&mut found_new) {
            for id in running_descendants(self.ancestor)? {
                signal(id, Signal::STOP)?;
                found_new |= self.stopped.insert(id);
            }
        }
        Ok(())
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        for id in &self.stopped {
            if let Err(error) = signal(*id, Signal::CONT) {
                tracing::warn!("cannot continue process {id}: {error}");
            }
        }
    }
}

/// A process that has exited meanwhile is no error.
fn signal(id: u32, signal: Signal) -> io::Result<()> {
    match Pid::from_raw(id.cast_signed()).map(|process| kill_process(process, signal)) {
        Some(Err(error)) if error != Errno::SRCH => Err(error.into()),
        _ => Ok(()),
    }
}

/// Each parent comes before its children.
fn running_descendants(ancestor: u32) -> io::Result<Vec<u32>> {
    let mut children: HashMap<u32, Vec<(u32, bool)>> = HashMap::new();
    for entry in fs::read_dir("/proc")? {
        let id = entry?.file_name().to_str().and_then(|name| name.parse().ok());
        if let Some((id, (parent, is_stopped))) = id.and_then(|id| Some((id, status(id)?))) {
            children.entry(parent).or_default().push((id, is_stopped));
        }
    }
    let (mut parents, mut running) = (vec![ancestor], Vec::new());
    while let Some(parent) = parents.pop() {
        for (id, is_stopped) in children.remove(&parent).unwrap_or_default() {
            parents.push(id);
            running.extend((!is_stopped).then_some(id));
        }
    }
    Ok(running)
}

/// A process's parent and whether it is stopped, or `None` if it is gone.
fn status(id: u32) -> Option<(u32, bool)> {
    let line = fs::read(format!("/proc/{id}/stat")).ok()?;
    // The fields follow the program's name, which is in parentheses and may hold any byte.
    let fields = str::from_utf8(line.rsplit(|byte| *byte == b')').next()?).ok()?;
    let mut fields = fields.split_whitespace();
    let is_stopped = fields.next()? == "T";
    Some((fields.next()?.parse().ok()?, is_stopped))
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};
    use std::time::Duration;

    use super::*;

    fn becomes(id: u32, is_stopped: bool) -> bool {
        (0..1000).any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            status(id).unwrap().1 == is_stopped
        })
    }

    #[test]
    fn a_grandchild_is_stopped_and_continued_and_the_ancestor_is_left_alone() {
        let script = "sh -c 'sleep 60 & echo $!; wait' & wait";
        let mut shell =
            Command::new("sh").args(["-c", script]).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(shell.stdout.take().unwrap()).lines().next();
        let grandchild = line.unwrap().unwrap().parse().unwrap();

        let mut paused = Paused::below(shell.id());
        paused.stop_all().unwrap();
        assert!(becomes(grandchild, true) && becomes(shell.id(), false));
        drop(paused);
        assert!(becomes(grandchild, false));
        signal(grandchild, Signal::KILL).unwrap();
        shell.wait().unwrap();
    }
}
