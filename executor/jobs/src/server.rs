//! What the driver serves to its executors: stages' code, and a place to deliver output.

use std::collections::HashMap;
use std::future;

use firesteel_protocol::MAX_MESSAGE_BYTES;
use firesteel_protocol::control::StageKey;
use firesteel_protocol::data::driver_server::{Driver, DriverServer};
use firesteel_protocol::data::{CodePiece, Ending, Parcels, Receipts};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use tonic::service::Routes;
use tonic::{Request, Response, Status, Streaming};

use crate::assembly::Assembly;
use crate::ledger::SharedLedger;

const CODE_PIECE_BYTES: usize = 1 << 20;

pub(crate) fn routes(ledger: SharedLedger) -> Routes {
    Routes::new(DriverServer::new(Server(ledger)).max_decoding_message_size(MAX_MESSAGE_BYTES))
}

struct Server(SharedLedger);

#[tonic::async_trait]
impl Driver for Server {
    type GetCodeStream = BoxStream<'static, Result<CodePiece, Status>>;
    type DeliverStream = BoxStream<'static, Result<Receipts, Status>>;

    async fn get_code(
        &self,
        request: Request<StageKey>,
    ) -> Result<Response<Self::GetCodeStream>, Status> {
        let code = self.0.lock().code(request.into_inner());
        let code = code.ok_or_else(|| Status::not_found("the stage is no longer wanted"))?;
        let pieces = code.chunks(CODE_PIECE_BYTES).map(|piece| code.slice_ref(piece));
        let pieces: Vec<_> = pieces.map(|data| Ok(CodePiece { data })).collect();
        Ok(Response::new(stream::iter(pieces).boxed()))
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
