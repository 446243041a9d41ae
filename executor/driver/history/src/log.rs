//! The files of an event log, in the layout of Spark's rolling logs.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use crate::Report;

/// A part is written whole each time that it has grown, since an object cannot be appended to.
const PART_BYTES: usize = 4 << 20;
/// While the store fails, the lines beyond this are dropped.
const MAX_WAITING_BYTES: usize = 64 << 20;

/// Cuts a log's lines into files.
pub struct Parts {
    folder: String,
    application: String,
    number: u32,
    current: Vec<u8>,
    is_stored: bool,
}

impl Parts {
    /// Starts the log of the application with that id, in a new folder under `parent`.
    pub fn new(parent: &str, application: &str) -> Self {
        let folder = format!("{}/eventlog_v2_{application}", parent.trim_end_matches('/'));
        let application = application.to_owned();
        Self { folder, application, number: 1, current: Vec::new(), is_stored: true }
    }

    /// The path of the empty file whose name says whether the application has ended.
    pub fn marker(&self, has_ended: bool) -> String {
        let suffix = if has_ended { "" } else { ".inprogress" };
        format!("{}/appstatus_{}{suffix}", self.folder, self.application)
    }

    /// Appends whole lines, and calls `put` with the path and full content of the file that has
    /// grown. What `put` fails to store is offered again by the next call, up to 64 MiB.
    pub fn add<E>(
        &mut self,
        lines: &[u8],
        put: impl FnOnce(&str, Vec<u8>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.current.extend_from_slice(lines);
        self.is_stored &= lines.is_empty();
        if !self.is_stored {
            let name = format!("{}/events_{}_{}", self.folder, self.number, self.application);
            if let Err(error) = put(&name, self.current.clone()) {
                // The first lines stay, as a log cannot be read without its start.
                if let Some(kept) = self.current.get(..MAX_WAITING_BYTES) {
                    let end = kept.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
                    self.current.truncate(end);
                }
                return Err(error);
            }
            self.is_stored = true;
        }
        if self.current.len() >= PART_BYTES {
            (self.number, self.current) = (self.number + 1, Vec::new());
        }
        Ok(())
    }
}

/// Reads an event log: a rolling log's folder, or one file. It may be Spark's own, compressed with
/// Zstandard, or still being written. Refuses a damaged line, and a log with no application's
/// start.
pub fn read_log(path: &Path) -> io::Result<Report> {
    let mut report = Report::default();
    for file in parts(path)? {
        let mut content: Box<dyn Read> = Box::new(File::open(&file)?);
        if file.to_string_lossy().trim_end_matches(".inprogress").ends_with(".zstd") {
            content = Box::new(zstd::Decoder::new(content)?);
        }
        // A log that is still being written may end within a character or a compressed frame.
        let lines = BufReader::new(content).split(b'\n').take_while(|line| {
            !line.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::UnexpectedEof)
        });
        let mut lines = (1..).zip(lines).peekable();
        while let Some((number, line)) = lines.next() {
            match serde_json::from_slice(&line?) {
                Ok(event) => report.apply(event),
                Err(error) if error.is_eof() && lines.peek().is_none() => {}
                Err(error) => {
                    let place = format!("line {number} of {}", file.display());
                    return Err(io::Error::other(format!("{place} is no event: {error}")));
                }
            }
        }
    }
    let missing = || io::Error::other("it is no event log: it has no application's start");
    (report.began > 0).then_some(report).ok_or_else(missing)
}

fn parts(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let number = |file: &PathBuf| -> Option<u64> {
        file.file_name()?.to_str()?.strip_prefix("events_")?.split('_').next()?.parse().ok()
    };
    let mut all =
        fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    all.retain(|file| number(file).is_some());
    all.sort_by_key(number);
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::{Application, ExecutionStart};
    use crate::report::MAX_ACTIONS;
    use crate::{Event, History};

    fn put(path: &str, content: Vec<u8>) -> io::Result<()> {
        fs::create_dir_all(Path::new(path).parent().unwrap())?;
        fs::write(path, content)
    }

    #[test]
    fn a_log_in_many_parts_is_read_in_order_though_a_write_failed() {
        let (folder, history) = (tempfile::tempdir().unwrap(), History::with_log());
        let mut parts = Parts::new(folder.path().to_str().unwrap(), "a");
        history.record(Event::ApplicationStart(Application { time: 1, ..Default::default() }));
        assert!(parts.add(&history.take_lines(), |_, _| Err("the store is away")).is_err());
        for id in 0..2000 {
            let (description, details) = (id.to_string(), "x".repeat(25_000));
            let start = ExecutionStart { id, description, details, ..Default::default() };
            history.record(Event::ExecutionStart(start));
            if id % 200 == 199 {
                parts.add(&history.take_lines(), put).unwrap();
            }
        }
        let log = folder.path().join("eventlog_v2_a");
        assert_eq!(super::parts(&log).unwrap().len(), 10);
        let report = read_log(&log).unwrap();
        assert_eq!(report.actions.len(), MAX_ACTIONS);
        assert_eq!(report.actions[&2000].description, "1999");
    }

    #[test]
    fn a_store_that_keeps_failing_costs_the_later_lines() {
        let (mut parts, line) = (Parts::new("logs", "a"), [&[b'x'; 1023][..], b"\n"].concat());
        let lines = line.repeat(MAX_WAITING_BYTES / line.len() + 1);
        assert!(parts.add(&lines, |_, _| Err("the store is away")).is_err());
        assert_eq!(parts.current.len(), MAX_WAITING_BYTES);
    }

    #[test]
    fn only_the_last_line_may_be_cut_short() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let read = |text: String| fs::write(&file, text).and_then(|()| read_log(file.path()));
        let start = r#"{"Event":"SparkListenerApplicationStart","Timestamp":5}"#;
        assert_eq!(read(format!("{start}\n{{\"Event\":")).unwrap().began, 5);
        let error = read(format!("{{\"Event\":\n{start}")).err().unwrap();
        assert!(error.to_string().starts_with("line 1 of "), "{error}");
        assert!(read(String::new()).err().unwrap().to_string().contains("no event log"));
        let cut = format!("{start}\n{{\"Event\":\"é");
        fs::write(&file, &cut.as_bytes()[..cut.len() - 1]).unwrap();
        assert_eq!(read_log(file.path()).unwrap().began, 5);
    }
}
