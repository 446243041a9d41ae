//! Hadoop's codecs for whole files, which a file's extension names.

use std::io::{self, BufRead, BufReader, Cursor, Read, Write};

use serde::{Deserialize, Serialize};

/// Hadoop's readers have a buffer of this size for a block.
const BLOCK_BYTES: usize = 128 << 10;
const MAX_BLOCK_BYTES: usize = 256 << 20;

/// The compression of a whole text file, as Hadoop writes it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Codec {
    /// No compression.
    #[default]
    None,
    /// `.gz`
    Gzip,
    /// `.bz2`
    Bzip2,
    /// `.deflate`
    Deflate,
    /// `.lz4`, in Hadoop's blocks.
    Lz4,
    /// `.snappy`, in Hadoop's blocks.
    Snappy,
    /// `.zst`
    Zstd,
}

/// With its name, Hadoop's class for it, and its extension.
const CODECS: [(Codec, &str, &str, &str); 7] = [
    (Codec::Gzip, "gzip", "gzipcodec", ".gz"),
    (Codec::Bzip2, "bzip2", "bzip2codec", ".bz2"),
    (Codec::Deflate, "deflate", "defaultcodec", ".deflate"),
    (Codec::Lz4, "lz4", "lz4codec", ".lz4"),
    (Codec::Snappy, "snappy", "snappycodec", ".snappy"),
    (Codec::Zstd, "zstd", "zstandardcodec", ".zst"),
    (Codec::None, "none", "uncompressed", ""),
];

impl Codec {
    /// The codec with this short name or Hadoop class, in any case.
    pub fn named(name: &str) -> Result<Self, &'static str> {
        let name = name.rsplit('.').next().unwrap_or_default().to_lowercase();
        let found = CODECS.iter().find(|(_, short, class, _)| [*short, *class].contains(&&*name));
        found
            .map(|(codec, ..)| *codec)
            .ok_or("expected none, gzip, bzip2, deflate, lz4, snappy or zstd")
    }

    /// The codec that a file's extension names.
    pub fn of_file(name: &str) -> Self {
        let name = name.to_lowercase().replace(".zstd", ".zst").replace(".gzip", ".gz");
        CODECS.iter().find(|(.., end)| name.ends_with(end)).map_or(Self::None, |(codec, ..)| *codec)
    }

    /// The end of a file's name, with its dot. Empty for no compression.
    pub fn extension(self) -> &'static str {
        CODECS.iter().find(|(codec, ..)| *codec == self).map_or("", |(.., end)| end)
    }

    /// Decompresses `input` as it is read.
    pub fn reader(
        self,
        input: impl BufRead + Send + 'static,
    ) -> io::Result<Box<dyn BufRead + Send>> {
        let plain: Box<dyn Read + Send> = match self {
            Self::None => return Ok(Box::new(input)),
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
            Self::Deflate => Box::new(flate2::bufread::ZlibDecoder::new(input)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(input)?),
            Self::Lz4 | Self::Snappy => {
                Box::new(Blocks { codec: self, input, left: 0, ready: Cursor::default() })
            }
        };
        Ok(Box::new(BufReader::with_capacity(BLOCK_BYTES, plain)))
    }

    /// Starts compressing a file.
    pub fn compressor(self) -> io::Result<Compressor> {
        Ok(match self {
            Self::Deflate => Compressor::Stream(
                flate2::write::ZlibEncoder::new(vec![], Default::default()).into(),
            ),
            other => Compressor::Pieces(other),
        })
    }
}

/// Compresses one file, piece by piece.
pub enum Compressor {
    /// Pieces that are compressed one by one make a valid file.
    Pieces(Codec),
    /// One zlib stream for the whole file.
    Stream(Box<flate2::write::ZlibEncoder<Vec<u8>>>),
}

impl Compressor {
    /// Takes more of the file, and adds to `out` whatever is ready.
    pub fn write(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        match self {
            Self::Stream(stream) => stream.write_all(bytes).map(|()| out.append(stream.get_mut())),
            Self::Pieces(Codec::Gzip) => flate2::bufread::GzEncoder::new(bytes, Default::default())
                .read_to_end(out)
                .map(drop),
            Self::Pieces(Codec::Bzip2) => {
                bzip2::bufread::BzEncoder::new(bytes, Default::default()).read_to_end(out).map(drop)
            }
            Self::Pieces(Codec::Zstd) => zstd::stream::copy_encode(bytes, out, 0),
            Self::Pieces(codec @ (Codec::Lz4 | Codec::Snappy)) => {
                bytes.chunks(BLOCK_BYTES).try_for_each(|block| {
                    let packed = match codec {
                        Codec::Lz4 => lz4_flex::block::compress(block),
                        _ => snap::raw::Encoder::new().compress_vec(block)?,
                    };
                    out.extend(
                        [block.len(), packed.len()]
                            .map(|length| (length as u32).to_be_bytes())
                            .concat(),
                    );
                    out.write_all(&packed)
                })
            }
            Self::Pieces(_) => out.write_all(bytes),
        }
    }

    /// Adds the end of the file to `out`.
    pub fn finish(self, out: &mut Vec<u8>) -> io::Result<()> {
        match self {
            Self::Stream(stream) => out.write_all(&stream.finish()?),
            Self::Pieces(_) => Ok(()),
        }
    }
}

/// Hadoop's framing: a block's plain length, and then its pieces, each after its own length.
struct Blocks<R> {
    codec: Codec,
    input: R,
    /// Of the current block's plain bytes.
    left: usize,
    ready: Cursor<Vec<u8>>,
}

impl<R: BufRead> Blocks<R> {
    fn length(&mut self) -> io::Result<usize> {
        let mut bytes = [0; 4];
        self.input.read_exact(&mut bytes)?;
        let length =
            Some(u32::from_be_bytes(bytes) as usize).filter(|length| *length <= MAX_BLOCK_BYTES);
        length.ok_or_else(|| io::Error::other("it is not in Hadoop's format for this codec"))
    }
}

impl<R: BufRead> Read for Blocks<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.ready.fill_buf()?.is_empty() {
            if self.left == 0 {
                if self.input.fill_buf()?.is_empty() {
                    return Ok(0);
                }
                self.left = self.length()?;
                continue;
            }
            let (mut packed, mut plain) = (vec![0; self.length()?], vec![0; self.left]);
            self.input.read_exact(&mut packed)?;
            let count = match self.codec {
                Codec::Lz4 => lz4_flex::block::decompress_into(&packed, &mut plain)
                    .map_err(io::Error::other)?,
                _ => snap::raw::Decoder::new().decompress(&packed, &mut plain)?,
            };
            plain.truncate(count);
            (self.left, self.ready) = (self.left - count, Cursor::new(plain));
        }
        self.ready.read(out)
    }
}
