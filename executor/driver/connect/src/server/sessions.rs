//! The sessions of a server's clients.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use firesteel_session::{Application, Session};
use parking_lot::Mutex;
use tonic::Status;

use super::operation::Operation;
use super::refusal;
use crate::Client;

/// A client's session, with the operations that it has not released.
pub struct Connected {
    pub client: Arc<Client>,
    pub operations: Mutex<HashMap<String, Arc<Operation>>>,
    last_used: Mutex<Instant>,
}

impl Connected {
    pub fn operation(&self, id: &str) -> Result<Arc<Operation>, Status> {
        let operation = self.operations.lock().get(id).cloned();
        operation.ok_or_else(|| {
            refusal("INVALID_HANDLE.OPERATION_NOT_FOUND", "The session has no such operation.")
        })
    }

    pub fn release(&self, id: &str) {
        self.operations.lock().remove(id).inspect(|operation| operation.cancel.cancel());
    }

    fn release_all(&self) {
        self.operations.lock().drain().for_each(|(_, operation)| operation.cancel.cancel());
    }

    fn is_idle_for(&self, span: Duration) -> bool {
        self.last_used.lock().elapsed() > span
            && self.operations.lock().values().all(|operation| operation.is_idle_for(span))
    }
}

pub struct Sessions {
    pub application: Arc<Application>,
    pub open: Mutex<HashMap<String, Arc<Connected>>>,
}

impl Sessions {
    /// Starts a session that is not there. `observed` is the server's id that the client last saw.
    pub fn get(&self, id: &str, observed: Option<&str>) -> Result<Arc<Connected>, Status> {
        let found = self.open.lock().get(id).cloned();
        if observed.is_some_and(|observed| {
            found.as_ref().is_none_or(|session| session.client.id != observed)
        }) {
            return Err(refusal(
                "INVALID_HANDLE.SESSION_CHANGED",
                "The session has ended, or the server has restarted. Start a new one.",
            ));
        }
        let session = found.unwrap_or_else(|| {
            self.add(id, Client::new(Session::new(Arc::clone(&self.application))))
        });
        *session.last_used.lock() = Instant::now();
        Ok(session)
    }

    pub fn add(&self, id: &str, client: Client) -> Arc<Connected> {
        let new = || {
            Arc::new(Connected {
                client: client.into(),
                operations: Mutex::default(),
                last_used: Instant::now().into(),
            })
        };
        Arc::clone(self.open.lock().entry(id.to_owned()).or_insert_with(new))
    }

    pub fn close(&self, id: &str) -> Option<Arc<Connected>> {
        let closed = self.open.lock().remove(id)?;
        closed.release_all();
        Some(closed)
    }

    /// Ends the sessions that have been idle for `after`, to free what their clients left behind.
    pub async fn expire(&self, after: Duration) -> ! {
        loop {
            tokio::time::sleep(after / 10).await;
            let mut open = self.open.lock();
            open.extract_if(|_, session| session.is_idle_for(after))
                .for_each(|(_, session)| session.release_all());
        }
    }
}
