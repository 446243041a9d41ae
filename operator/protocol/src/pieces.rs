//! Sending part of a file as a stream of messages.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use futures::{Stream, StreamExt, stream};
use tonic::Status;

use crate::data::Piece;

/// The most data in one [`Piece`].
pub const PIECE_BYTES: usize = 1 << 20;

/// Reads `range` of the file piece by piece, as the stream is polled. A piece that cannot be read
/// whole is an error.
pub fn file_pieces(
    file: Arc<File>,
    range: Range<u64>,
) -> impl Stream<Item = Result<Piece, Status>> {
    let end = range.end;
    stream::iter(range.step_by(PIECE_BYTES)).then(move |start| {
        let file = Arc::clone(&file);
        let read = tokio::task::spawn_blocking(move || {
            let mut data = vec![0; PIECE_BYTES.min((end - start) as usize)];
            file.read_exact_at(&mut data, start).map(|()| Piece { data: data.into() })
        });
        async { Ok(read.await.map_err(std::io::Error::other)??) }
    })
}
