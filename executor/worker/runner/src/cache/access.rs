//! A task's way to cached partitions and blobs, here or elsewhere.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use firesteel_protocol::data::{BlockId, HolderQuery, Holders, Piece};
use tempfile::{NamedTempFile, TempPath};
use tonic::{Code, Status, Streaming};

use super::CachePolicy;
use crate::{TaskError, TaskHandle};

/// How long an executor may take from the driver's answer to holding its block.
const ADMISSION_TIME: Duration = Duration::from_millis(20);

impl TaskHandle {
    /// An empty file for [`Self::keep`]. It is removed if it is dropped first.
    pub fn scratch_file(&self) -> Result<TempPath, TaskError> {
        Ok(NamedTempFile::new_in(&self.fetcher.cache.folder)
            .map_err(cannot_cache)?
            .into_temp_path())
    }

    /// Makes `file`, which this task has computed, the cached block. If the block has been computed
    /// before with another `fingerprint` and can still be had, that one stays: this gives true,
    /// and the task must read it instead.
    ///
    /// Fails if the earlier block is lost and the driver does not let it change.
    pub async fn keep(
        &self,
        block: BlockId,
        file: TempPath,
        fingerprint: u64,
        evictable: bool,
    ) -> Result<bool, TaskError> {
        let query = HolderQuery { fingerprint: Some(fingerprint), ..self.as_holder(block) };
        let mut answer = self.courier.holders(query.clone()).await?;
        if answer.differs {
            // Another task may have told the driver of its block just before storing it.
            for pause in [Duration::ZERO, ADMISSION_TIME] {
                tokio::time::sleep(pause).await;
                if self.cached(block).await?.is_some() {
                    return Ok(true);
                }
            }
            answer = self.courier.holders(HolderQuery { replaces: true, ..query }).await?;
        }
        if !answer.error.is_empty() {
            return Err(TaskError::fatal(answer.error));
        }
        self.admit(block, &file, &answer, evictable).map(|_| false)
    }

    fn as_holder(&self, block: BlockId) -> HolderQuery {
        let holder = Some(self.fetcher.this_executor.clone());
        HolderQuery { block: Some(block), holder, ..HolderQuery::default() }
    }

    fn admit(
        &self,
        block: BlockId,
        file: &TempPath,
        answer: &Holders,
        evictable: bool,
    ) -> Result<PathBuf, TaskError> {
        let policy =
            CachePolicy { evictable: evictable || !answer.wanted, announced: answer.wanted };
        self.fetcher.cache.admit(block, file, policy).map_err(cannot_cache)
    }

    /// The block's file, copied from a peer if need be. `None` if it must be computed.
    pub async fn cached(&self, block: BlockId) -> Result<Option<PathBuf>, TaskError> {
        if let Some(path) = self.fetcher.cache.get(block) {
            return Ok(Some(path));
        }
        let query = HolderQuery { block: Some(block), ..HolderQuery::default() };
        for peer in self.courier.holders(query).await?.peers {
            let Some(mut client) = self.fetcher.reachable(&peer) else { continue };
            let copy =
                async { self.download(client.fetch_cached(block).await?.into_inner()).await };
            match copy.await {
                Ok(file) => {
                    let answer = self.courier.holders(self.as_holder(block)).await?;
                    return self.admit(block, &file, &answer, true).map(Some);
                }
                Err(status) if status.code() == Code::NotFound => {}
                Err(_) => self.fetcher.shun(&peer),
            }
        }
        Ok(None)
    }

    /// A local copy of a partition of one of the driver's blobs.
    pub async fn blob(&self, block: BlockId) -> Result<PathBuf, TaskError> {
        if let Some(path) = self.fetcher.cache.get(block) {
            return Ok(path);
        }
        let copy = async {
            self.download(self.courier.client().get_blob(block).await?.into_inner()).await
        };
        let file = copy.await.map_err(|status| TaskError::Failed {
            message: format!(
                "cannot fetch a broadcast or a file from the driver: {}",
                status.message()
            ),
            repeats: status.code() == Code::NotFound,
            detail: None,
        })?;
        let policy = CachePolicy { evictable: true, announced: false };
        self.fetcher.cache.admit(block, &file, policy).map_err(cannot_cache)
    }

    async fn download(&self, mut pieces: Streaming<Piece>) -> Result<TempPath, Status> {
        let mut file = NamedTempFile::new_in(&self.fetcher.cache.folder)?;
        while let Some(piece) = pieces.message().await? {
            file.write_all(&piece.data)?;
        }
        Ok(file.into_temp_path())
    }
}

fn cannot_cache(error: std::io::Error) -> TaskError {
    TaskError::failed(format!("cannot store a cached block: {error}"))
}
