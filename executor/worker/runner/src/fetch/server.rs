//! Serves this executor's blocks to its peers.

use std::fs::File;
use std::sync::Arc;

use firesteel_protocol::data::blocks_server::{Blocks, BlocksServer};
use firesteel_protocol::data::{BlockId, Listing, Page, PageRequest, Piece};
use firesteel_protocol::file_pieces;
use futures::stream::BoxStream;
use tonic::service::Routes;
use tonic::{Request, Response, Status};

use super::compression::compress;
use crate::cache::Cache;
use crate::store::{LargeBlocks, Store};

pub fn routes(store: Arc<Store>, cache: Arc<Cache>) -> Routes {
    Routes::new(BlocksServer::new(Server(store, cache)))
}

struct Server(Arc<Store>, Arc<Cache>);

#[tonic::async_trait]
impl Blocks for Server {
    type FetchCachedStream = BoxStream<'static, Result<Piece, Status>>;

    async fn fetch_cached(
        &self,
        request: Request<BlockId>,
    ) -> Result<Response<Self::FetchCachedStream>, Status> {
        let path =
            self.1.get(request.into_inner()).ok_or_else(|| Status::not_found("it was evicted"))?;
        let file = File::open(path)?;
        let range = 0..file.metadata()?.len();
        Ok(Response::new(Box::pin(file_pieces(Arc::new(file), range))))
    }

    async fn list(&self, request: Request<PageRequest>) -> Result<Response<Listing>, Status> {
        Ok(Response::new(self.0.list(request.get_ref())))
    }

    async fn fetch(&self, request: Request<PageRequest>) -> Result<Response<Page>, Status> {
        let crosses_network = request.remote_addr().is_some_and(|peer| !peer.ip().is_loopback());
        let (store, request) = (Arc::clone(&self.0), request.into_inner());
        let page = tokio::task::spawn_blocking(move || {
            let mut page = store.page(&request, LargeBlocks::Split);
            if crosses_network {
                compress(&mut page);
            }
            page
        });
        page.await.map(Response::new).map_err(|error| Status::internal(error.to_string()))
    }
}
