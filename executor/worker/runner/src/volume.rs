//! This executor's folders, which outlive its process but mean nothing after a reboot.

use std::path::{Path, PathBuf};
use std::{fs, io};

use firesteel_protocol::{Identity, Role};

use crate::WorkerError;

const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";

pub struct Volume {
    /// One in each local folder, which other executors may share.
    roots: Vec<PathBuf>,
}

impl Volume {
    pub fn open(local_dirs: &[PathBuf], identity: &Identity) -> Result<Self, WorkerError> {
        let Role::Executor(id) = identity.role else { return Err(WorkerError::NotAnExecutor) };
        if local_dirs.is_empty() {
            return Err(WorkerError::NoLocalDirs);
        }
        let name = format!("firesteel-{}-{id}", identity.submission);
        let mut roots: Vec<_> = local_dirs.iter().map(|dir| dir.join(&name)).collect();
        roots.sort();
        roots.dedup();
        let boot = fs::read(BOOT_ID).ok();
        for root in &roots {
            prepare(root, boot.as_deref()).map_err(|e| WorkerError::Folder(root.clone(), e))?;
        }
        Ok(Self { roots })
    }

    pub fn shuffle_dirs(&self) -> Vec<PathBuf> {
        self.roots.iter().map(|root| root.join("shuffle")).collect()
    }

    pub fn spill_dirs(&self) -> Vec<PathBuf> {
        self.roots.iter().map(|root| root.join("spill")).collect()
    }

    /// For an executor that will not start again.
    pub fn delete(self) {
        for root in &self.roots {
            if let Err(error) = remove(root) {
                tracing::warn!("cannot delete {}: {error}", root.display());
            }
        }
    }
}

/// Nothing is synced, so only files that the running kernel was given can be trusted.
fn prepare(root: &Path, boot: Option<&[u8]>) -> io::Result<()> {
    let stamp = root.join("boot");
    if boot.is_none() || fs::read(&stamp).ok().as_deref() != boot {
        remove(root)?;
    }
    remove(&root.join("spill"))?;
    for name in ["shuffle", "spill"] {
        fs::create_dir_all(root.join(name))?;
    }
    // Other users of the machine have no business with the rows.
    fs::set_permissions(root, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    fs::write(stamp, boot.unwrap_or_default())
}

fn remove(dir: &Path) -> io::Result<()> {
    match fs::remove_dir_all(dir) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}
