//! What the driver serves to its executors: stages' code, and a place to deliver output.

use std::collections::HashMap;
use std::future;
use std::sync::Arc;

use firesteel_protocol::MAX_MESSAGE_BYTES;
use firesteel_protocol::control::StageKey;
use firesteel_protocol::data::driver_server::{Driver, DriverServer};
use firesteel_protocol::data::{Arrival, BlockId, Gathered, HolderQuery, Holders};
use firesteel_protocol::data::{Ending, Parcels, Piece, Receipts};
use firesteel_protocol::{PIECE_BYTES, file_pieces};
use futures::future::OptionFuture;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use tonic::service::Routes;
use tonic::{Request, Response, Status, Streaming};

use crate::assembly::Assembly;
use crate::ledger::SharedLedger;
use crate::shared::Content;

const MAX_HOLDERS: usize = 3;

pub(crate) fn routes(ledger: SharedLedger) -> Routes {
    Routes::new(DriverServer::new(Server(ledger)).max_decoding_message_size(MAX_MESSAGE_BYTES))
}

struct Server(SharedLedger);

#[tonic::async_trait]
impl Driver for Server {
    type GetCodeStream = BoxStream<'static, Result<Piece, Status>>;
    type GetBlobStream = BoxStream<'static, Result<Piece, Status>>;
    type DeliverStream = BoxStream<'static, Result<Receipts, Status>>;

    async fn get_code(
        &self,
        request: Request<StageKey>,
    ) -> Result<Response<Self::GetCodeStream>, Status> {
        let code = self.0.lock().code(request.into_inner());
        let code = code.ok_or_else(|| Status::not_found("the stage is no longer wanted"))?;
        let pieces = code.chunks(PIECE_BYTES).map(|piece| code.slice_ref(piece));
        let pieces: Vec<_> = pieces.map(|data| Ok(Piece { data })).collect();
        Ok(Response::new(stream::iter(pieces).boxed()))
    }

    async fn get_blob(
        &self,
        request: Request<BlockId>,
    ) -> Result<Response<Self::GetBlobStream>, Status> {
        let BlockId { dataset, partition } = request.into_inner();
        match self.0.lock().shared.get(&dataset) {
            Some(Content::Blob(file, ranges))
                if let Some(range) = ranges.get(partition as usize) =>
            {
                Ok(Response::new(file_pieces(Arc::clone(file), range.clone()).boxed()))
            }
            _ => Err(Status::not_found("the program has destroyed it")),
        }
    }

    async fn find_holders(
        &self,
        request: Request<HolderQuery>,
    ) -> Result<Response<Holders>, Status> {
        let HolderQuery { block, holder, fingerprint, replaces } = request.into_inner();
        let BlockId { dataset, partition } = block.unwrap_or_default();
        let mut ledger = self.0.lock();
        let Some(Content::Cached(holders, contents)) = ledger.shared.get_mut(&dataset) else {
            return Ok(Response::new(Holders::default()));
        };
        let peers = holders.entry(partition).or_default();
        let mut answer = Holders { wanted: true, ..Holders::default() };
        if let Some(fingerprint) = fingerprint {
            if contents.differs(partition, fingerprint) {
                if !replaces {
                    return Ok(Response::new(Holders { differs: true, ..answer }));
                }
                peers.clear();
            }
            if let Err(error) = contents.accept(partition, fingerprint) {
                return Ok(Response::new(Holders { error, ..answer }));
            }
        }
        if let Some(holder) = holder {
            peers.retain(|known| known.executor != holder.executor);
            peers.insert(0, holder);
            peers.truncate(MAX_HOLDERS);
        }
        answer.peers.clone_from(peers);
        Ok(Response::new(answer))
    }

    async fn gather(&self, request: Request<Arrival>) -> Result<Response<Gathered>, Status> {
        let arrival = request.into_inner();
        let stage = arrival.stage.unwrap_or_default();
        let all = self.0.lock().barrier(stage).and_then(|barrier| barrier.arrive(arrival));
        let messages = OptionFuture::from(all).await.flatten();
        let messages =
            messages.ok_or_else(|| Status::aborted("the barrier's stage attempt has ended"))?;
        Ok(Response::new(Gathered { messages }))
    }

    async fn deliver(
        &self,
        request: Request<Streaming<Parcels>>,
    ) -> Result<Response<Self::DeliverStream>, Status> {
        let ledger = self.0.clone();
        // Incomplete attempts go with the call.
        let mut incomplete = HashMap::<u64, Assembly>::new();
        let receipts = request.into_inner().try_filter_map(move |Parcels { parcels }| {
            let mut ledger = ledger.lock();
            let mut receipts = Vec::new();
            for parcel in parcels {
                let (attempt, ending) = (parcel.attempt, parcel.ending());
                let mut assembly = incomplete.remove(&attempt).unwrap_or_default();
                receipts.extend(ledger.receive(parcel, &mut assembly));
                if ending == Ending::Open {
                    incomplete.insert(attempt, assembly);
                }
            }
            future::ready(Ok((!receipts.is_empty()).then_some(Receipts { receipts })))
        });
        Ok(Response::new(receipts.boxed()))
    }
}
