//! Reads some map outputs from the one executor that holds them, a page at a time.
//!
//! A peer is always asked for one page more than has been unpacked, and never two.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use firesteel_protocol::data::blocks_client::BlocksClient;
use firesteel_protocol::data::{Page, PageBlock, PageRequest, Resume, Unreadable};
use tokio::runtime::Handle;
use tokio_util::task::AbortOnDropHandle;
use tonic::Status;
use tonic::transport::Channel;

use super::compression::decompress;
use crate::patience::patiently;
use crate::store::{LargeBlocks, Store};

/// Keeps requests, and pages of empty outputs, small.
const MAPS_PER_REQUEST: usize = 4096;

pub enum Holder {
    Local(Arc<Store>),
    Peer(BlocksClient<Channel>, Handle),
}

/// Each output is its blocks and then its end. Both name the attempt that wrote them.
pub enum Fetched {
    Block { attempt: u64, entry: PageBlock, data: Bytes },
    End { attempt: u64 },
}

pub struct Cursor {
    holder: Holder,
    /// All that has not been unpacked.
    rest: PageRequest,
    asked: Option<AbortOnDropHandle<Result<Page, Status>>>,
    /// With the map of each.
    unpacked: VecDeque<(u32, Fetched)>,
    /// The start of a block that is larger than a page.
    partial: Vec<u8>,
}

impl Cursor {
    pub fn open(holder: Holder, request: PageRequest) -> Self {
        let (asked, unpacked, partial) = Default::default();
        let mut cursor = Self { holder, rest: request, asked, unpacked, partial };
        cursor.ask();
        cursor
    }

    /// Safe to cancel. Not to be called after the last output's end, or after an error.
    pub async fn next(&mut self) -> Result<Fetched, Unreadable> {
        // Local blocks never wait, and a task that never yields cannot be killed.
        tokio::task::consume_budget().await;
        loop {
            if let Some((map, fetched)) = self.unpacked.pop_front() {
                return match &fetched {
                    Fetched::Block { entry, data, .. }
                        if crc32fast::hash(data) != entry.checksum =>
                    {
                        Err(Unreadable { map, reason: "a block's checksum is wrong".into() })
                    }
                    _ => Ok(fetched),
                };
            }
            let page = self.page().await?;
            self.unpack(page)?;
            self.ask();
        }
    }

    fn ask(&mut self) {
        self.asked = None;
        if let Holder::Peer(client, io) = &self.holder
            && !self.rest.maps.is_empty()
        {
            let maps = self.rest.maps.iter().copied().take(MAPS_PER_REQUEST).collect();
            let (client, request) = (client.clone(), PageRequest { maps, ..self.rest });
            let fetch = patiently(move || {
                let (mut client, request) = (client.clone(), request.clone());
                async move { Ok(client.fetch(request).await?.into_inner()) }
            });
            self.asked = Some(AbortOnDropHandle::new(io.spawn(fetch)));
        }
    }

    async fn page(&mut self) -> Result<Page, Unreadable> {
        let page = match (&self.holder, &mut self.asked) {
            (Holder::Local(store), _) => Ok(store.page(&self.rest, LargeBlocks::Whole)),
            (Holder::Peer(..), Some(asked)) => match asked.await {
                Ok(page) => page.map_err(|status| format!("no answer: {}", status.message())),
                Err(error) => Err(error.to_string()),
            },
            (Holder::Peer(..), None) => Err("it was not asked for".into()),
        };
        let mut page = page.map_err(|reason| self.unreadable(reason))?;
        decompress(&mut page).map_err(|reason| self.unreadable(reason))?;
        page.unreadable.take().map_or(Ok(page), Err)
    }

    fn unpack(&mut self, page: Page) -> Result<(), Unreadable> {
        let Page { outputs, continued, mut data, .. } = page;
        if !(1..=self.rest.maps.len()).contains(&outputs.len()) {
            return Err(self.unreadable("the page is malformed".into()));
        }
        let finished = outputs.len() - usize::from(continued);
        for (position, output) in outputs.into_iter().enumerate() {
            let (map, attempt) = (self.rest.maps[position], output.attempt);
            let mut blocks = self.rest.resume.take().unwrap_or_default().blocks;
            for entry in output.blocks {
                if let Some(data) = self.assemble(entry.length as usize, &mut data) {
                    self.unpacked.push_back((map, Fetched::Block { attempt, entry, data }));
                    blocks += 1;
                }
            }
            if position < finished {
                if !self.partial.is_empty() {
                    return Err(Unreadable { map, reason: "a block was cut short".into() });
                }
                self.unpacked.push_back((map, Fetched::End { attempt }));
            } else {
                let bytes = self.partial.len() as u32;
                self.rest.resume = Some(Resume { attempt, blocks, bytes });
            }
        }
        self.rest.maps.drain(..finished);
        Ok(())
    }

    /// The block of this length, once all of it has come. One that fits a page is not copied.
    fn assemble(&mut self, length: usize, data: &mut Bytes) -> Option<Bytes> {
        let missing = length.saturating_sub(self.partial.len());
        let piece = data.split_to(missing.min(data.len()));
        if piece.len() == length {
            return Some(piece);
        }
        self.partial.reserve_exact(missing);
        self.partial.extend_from_slice(&piece);
        (piece.len() == missing).then(|| std::mem::take(&mut self.partial).into())
    }

    fn unreadable(&self, reason: String) -> Unreadable {
        Unreadable { map: self.rest.maps.first().copied().unwrap_or_default(), reason }
    }
}
