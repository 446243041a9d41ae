//! Messages to and from Python: the lengths of a header and a body, the header as JSON, the body.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufStream};
use tokio::net::{UnixListener, UnixStream};

const BUFFER_BYTES: usize = 64 << 10;

pub struct Listener(UnixListener);

impl Listener {
    /// Listens in a folder that only this user can enter.
    pub fn bind(folder: &Path) -> io::Result<Self> {
        // A socket's path may have only about 100 bytes, and the folder's may have more.
        let folder = File::open(folder)?;
        UnixListener::bind(format!("/proc/self/fd/{}/socket", folder.as_raw_fd())).map(Self)
    }

    pub async fn accept(&self) -> io::Result<Connection> {
        let (stream, _) = self.0.accept().await?;
        Ok(Connection(BufStream::with_capacity(BUFFER_BYTES, BUFFER_BYTES, stream)))
    }
}

pub struct Connection(BufStream<UnixStream>);

impl Connection {
    pub async fn receive<H: DeserializeOwned>(&mut self) -> io::Result<(H, Bytes)> {
        let (header, body) = (self.0.read_u32().await?, self.0.read_u64().await?);
        let mut bytes = vec![0; header as usize + body as usize];
        self.0.read_exact(&mut bytes).await?;
        let mut bytes = Bytes::from(bytes);
        Ok((serde_json::from_slice(&bytes.split_to(header as usize))?, bytes))
    }

    /// The body is its parts one after another.
    pub async fn send(&mut self, header: &impl Serialize, body: &[Bytes]) -> io::Result<()> {
        let header = serde_json::to_vec(header)?;
        self.0.write_u32(header.len() as u32).await?;
        self.0.write_u64(body.iter().map(|part| part.len() as u64).sum()).await?;
        self.0.write_all(&header).await?;
        for part in body {
            self.0.write_all(part).await?;
        }
        self.0.flush().await
    }

    /// Resolves if a peer that is waiting for an answer hangs up.
    pub async fn closed(&mut self) {
        let _ = self.0.fill_buf().await;
    }
}
