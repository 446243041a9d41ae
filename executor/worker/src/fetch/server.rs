//! Serves this executor's blocks to its peers.

use std::sync::Arc;

use firesteel_protocol::data::blocks_server::{Blocks, BlocksServer};
use firesteel_protocol::data::{Page, PageRequest};
use tonic::service::Routes;
use tonic::{Request, Response, Status};

use crate::store::{LargeBlocks, Store};

pub fn routes(store: Arc<Store>) -> Routes {
    Routes::new(BlocksServer::new(Server(store)))
}

struct Server(Arc<Store>);

#[tonic::async_trait]
impl Blocks for Server {
    async fn fetch(&self, request: Request<PageRequest>) -> Result<Response<Page>, Status> {
        let (store, request) = (Arc::clone(&self.0), request.into_inner());
        let page = tokio::task::spawn_blocking(move || store.page(&request, LargeBlocks::Split));
        page.await.map(Response::new).map_err(|error| Status::internal(error.to_string()))
    }
}
