//! What a client uploads: large local tables, and files for its Python functions.

use bytes::Bytes;
use firesteel_sql::{Result, SparkError};

use crate::Client;
use crate::error::{malformed, present};
use crate::proto::add_artifacts_request::{ArtifactChunk, Payload};
use crate::proto::add_artifacts_response::ArtifactSummary;
use crate::proto::artifact_statuses_response::ArtifactStatus;
use crate::proto::{
    AddArtifactsRequest, AddArtifactsResponse, ArtifactStatusesRequest, ArtifactStatusesResponse,
};

const CACHED: &str = "cache/";

/// The executors' Python workers, as the driver reaches them.
pub trait Workers: Send + Sync {
    /// What a worker runs before any function, for [`firesteel_session::RequestOptions`].
    fn prelude(&self) -> Result<Bytes, String>;

    /// Sends a file to the workers. With `unpack` it is an archive, whose name may end with `#` and
    /// the folder that it becomes. With `import`, Python can import it.
    fn add_file(
        &self,
        name: &str,
        content: &[u8],
        unpack: bool,
        import: bool,
    ) -> Result<(), String>;
}

impl Client {
    /// Stores the uploads whose checksums match, and says for each whether it did. Refuses a kind
    /// other than cached data, files, Python files and archives.
    pub fn add_artifacts(
        &self,
        requests: Vec<AddArtifactsRequest>,
        workers: &dyn Workers,
    ) -> Result<AddArtifactsResponse> {
        let session_id = present(requests.first(), "an artifact")?.session_id.clone();
        let mut uploads: Vec<(String, Vec<ArtifactChunk>)> = Vec::new();
        for payload in requests.into_iter().filter_map(|request| request.payload) {
            match payload {
                Payload::Batch(batch) => uploads.extend(
                    batch
                        .artifacts
                        .into_iter()
                        .map(|artifact| (artifact.name, Vec::from_iter(artifact.data))),
                ),
                Payload::BeginChunk(start) => {
                    uploads.push((start.name, Vec::from_iter(start.initial_chunk)))
                }
                Payload::Chunk(chunk) => {
                    present(uploads.last_mut(), "an artifact's start")?.1.push(chunk)
                }
            }
        }
        let mut artifacts = Vec::new();
        for (name, chunks) in uploads {
            let is_crc_successful =
                chunks.iter().all(|chunk| i64::from(crc32fast::hash(&chunk.data)) == chunk.crc);
            if is_crc_successful {
                self.store(
                    &name,
                    chunks.into_iter().map(|chunk| chunk.data).collect::<Vec<_>>().concat(),
                    workers,
                )?;
            }
            artifacts.push(ArtifactSummary { name, is_crc_successful });
        }
        Ok(AddArtifactsResponse { session_id, server_side_session_id: self.id.clone(), artifacts })
    }

    fn store(&self, name: &str, content: Vec<u8>, workers: &dyn Workers) -> Result<()> {
        match name.split_once('/').ok_or_else(|| malformed("an artifact has no kind"))? {
            ("cache", hash) => drop(self.blobs.lock().insert(hash.to_owned(), content.into())),
            (kind @ ("files" | "pyfiles" | "archives"), file) => {
                workers
                    .add_file(file, &content, kind == "archives", kind == "pyfiles")
                    .map_err(SparkError::plain)?;
            }
            (kind, _) => {
                return Err(SparkError::unsupported(format!("artifacts of the kind `{kind}`")));
            }
        }
        Ok(())
    }

    /// Says for each name whether the client's cached data of that name is here.
    pub fn artifact_status(&self, request: ArtifactStatusesRequest) -> ArtifactStatusesResponse {
        let status = |name: String| {
            let exists =
                name.strip_prefix(CACHED).is_some_and(|hash| self.blobs.lock().contains_key(hash));
            (name, ArtifactStatus { exists })
        };
        let statuses = request.names.into_iter().map(status).collect();
        ArtifactStatusesResponse {
            session_id: request.session_id,
            server_side_session_id: self.id.clone(),
            statuses,
        }
    }
}
