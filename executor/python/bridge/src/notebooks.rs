//! Python workers for the clients of a Spark Connect server, which have no bridge.

use std::fs;

use anyhow::Result;
use bytes::Bytes;
use firesteel_connect::Workers;
use firesteel_jobs::Jobs;
use firesteel_settings::Settings;
use parking_lot::Mutex;
use serde_json::json;
use tempfile::TempDir;

use crate::context::Context;
use firesteel_python::distributed::Distributed;

/// Gives Python workers the files that a server's clients add. Every client's functions see the
/// files that any has added.
pub struct NotebookWorkers {
    context: Context,
    uploads: TempDir,
    /// Archives of modules.
    includes: Mutex<Vec<String>>,
}

impl NotebookWorkers {
    /// Starts with the files and archives that the settings name. Fails if one cannot be read.
    pub fn new(jobs: Jobs, settings: Settings) -> Result<Self> {
        let uploads = TempDir::new()?;
        let (files, context) =
            (Distributed::listed_in(&settings, uploads.path())?, Context::new(jobs, settings));
        let includes = Mutex::new(Distributed::includes(&context.settings)?);
        files.iter().try_for_each(|file| context.distribute(file).map(drop))?;
        Ok(Self { context, uploads, includes })
    }

    fn add(&self, name: &str, content: &[u8], unpack: bool, import: bool) -> Result<()> {
        let named = Distributed::parse(name, unpack)?;
        let file = Distributed {
            path: self.uploads.path().join(named.path.file_name().unwrap_or_default()),
            ..named
        };
        match fs::read(&file.path) {
            Ok(known) => anyhow::ensure!(
                known == content,
                "{name} has already been added, with other content"
            ),
            Err(_) => fs::write(&file.path, content)?,
        }
        if unpack && !self.context.has(&file)? {
            // An archive that cannot be unpacked would fail every later task.
            let trial = TempDir::new()?;
            if let Err(error) = file.install(&file.path, trial.path()) {
                fs::remove_file(&file.path)?;
                return Err(error);
            }
        }
        if self.context.distribute(&file)? && import {
            self.includes.lock().push(file.name);
        }
        Ok(())
    }
}

impl Workers for NotebookWorkers {
    fn prelude(&self) -> Result<Bytes, String> {
        let worker_config = json!({"properties": {}, "environment": {}, "includes": *self.includes.lock(), "cpus": 1});
        self.context.prelude(&worker_config).map_err(|error| error.to_string())
    }

    fn add_file(
        &self,
        name: &str,
        content: &[u8],
        unpack: bool,
        import: bool,
    ) -> Result<(), String> {
        self.add(name, content, unpack, import).map_err(|error| format!("{error:#}"))
    }
}
