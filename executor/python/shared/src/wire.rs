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

/// A Unix socket that Python processes connect to.
pub struct Listener(UnixListener);

impl Listener {
    /// Listens in a folder that only this user can enter.
    pub fn bind(folder: &Path) -> io::Result<Self> {
        // A socket's path may have only about 100 bytes, and the folder's may have more.
        let folder = File::open(folder)?;
        UnixListener::bind(format!("/proc/self/fd/{}/socket", folder.as_raw_fd())).map(Self)
    }

    /// Waits for the next connection.
    pub async fn accept(&self) -> io::Result<Connection> {
        let (stream, _) = self.0.accept().await?;
        Ok(Connection(BufStream::with_capacity(BUFFER_BYTES, BUFFER_BYTES, stream)))
    }
}

/// A connection to one Python process or thread.
pub struct Connection(BufStream<UnixStream>);

impl Connection {
    /// Waits for the next message, and gives its header and its body. Fails if the header is not an
    /// `H`, or the peer hangs up.
    pub async fn receive<H: DeserializeOwned>(&mut self) -> io::Result<(H, Bytes)> {
        let (header, body) = self.receive_unparsed().await?;
        Ok((serde_json::from_slice(&header)?, body))
    }

    /// As [`Self::receive`], with the header still as JSON text.
    pub async fn receive_unparsed(&mut self) -> io::Result<(Bytes, Bytes)> {
        let (header, body) = (self.0.read_u32().await?, self.0.read_u64().await?);
        let (length, mut bytes) = (body.saturating_add(header.into()), Vec::<u8>::new());
        // A garbled length must not end the process, nor touch memory that no bytes come for.
        bytes
            .try_reserve_exact(usize::try_from(length).unwrap_or(usize::MAX))
            .map_err(|cause| io::Error::new(io::ErrorKind::InvalidData, cause))?;
        let mut rest = (&mut self.0).take(length);
        while rest.limit() > 0 {
            if rest.read_buf(&mut bytes).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let mut bytes = Bytes::from(bytes);
        Ok((bytes.split_to(header as usize), bytes))
    }

    /// Sends a message whose body is these parts, one after another. Waits while the peer does not
    /// read.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_garbled_length_is_an_error() {
        let (mut python, engine) = UnixStream::pair().unwrap();
        python.write_all(&[0xff; 12]).await.unwrap();
        let error = Connection(BufStream::new(engine)).receive_unparsed().await.unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::InvalidData);
    }
}
