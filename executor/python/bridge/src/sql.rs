//! The bridge's requests for sessions and DataFrames.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use bytes::Bytes;
use firesteel_connect::{Client, Failure, on_own_thread};
use firesteel_functions::schema::from_json;
use firesteel_planner::External;
use firesteel_session::{Application, RequestOptions, Session, SparkError, positional, source};
use firesteel_settings::Settings;
use prost::Message;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::context::Context;
use crate::lineage::Step;
use crate::requests::Reply;

#[derive(Deserialize)]
pub struct Call {
    session: u64,
    /// The number by which the program cancels it, as it does a job.
    number: u64,
    pool: String,
    description: String,
    /// What a worker needs to know of the program.
    worker_config: Value,
    checkpoint_folder: Option<String>,
    #[serde(flatten)]
    method: Method,
}

#[derive(Deserialize)]
#[serde(tag = "method")]
enum Method {
    /// For these three, the body is Spark Connect's request.
    ExecutePlan,
    AnalyzePlan,
    Config,
    /// The body is a relation, to be analysed and held.
    Pin,
    /// Runs all but the last stage of a DataFrame, for an RDD to read.
    Open {
        frame: u64,
    },
    /// Makes a DataFrame of an RDD. The body is the stage that gives its rows.
    Adopt {
        steps: Vec<Step>,
        schema: Value,
    },
}

impl Context {
    /// Starts a session and gives its id. It shares the tables of the session that it is `like`, or
    /// else starts with the `settings`.
    pub fn new_session(&self, like: Option<u64>, mut settings: Settings) -> Result<u64> {
        let application = match like {
            Some(id) => Arc::clone(&self.client(id)?.session.application),
            None => {
                settings.extend(
                    self.settings
                        .iter()
                        .filter(|(key, _)| firesteel_session::is_read_at_start(key)),
                );
                Application::new(self.jobs.clone(), settings)
            }
        };
        Ok(self.handles.lock().add_client(Client::new(Session::new(application))))
    }

    fn client(&self, id: u64) -> Result<Arc<Client>> {
        self.handles.lock().clients.get(&id).cloned().context("the session has ended")
    }

    /// Makes the changes, and gives the settings that are set and those that are in effect.
    pub fn configure(&self, session: u64, changes: Vec<(String, Option<String>)>) -> Result<Value> {
        let client = self.client(session)?;
        Ok(
            match changes
                .iter()
                .try_for_each(|(key, value)| client.session.set(key, value.as_deref()))
            {
                Ok(()) => {
                    json!({"set": client.session.settings(), "effective": client.effective_settings()})
                }
                Err(error) => json!({"failure": Failure::from(error)}),
            },
        )
    }

    /// Answers a session's request. Rows that are ready while a query still runs go to `early`. The
    /// query's error is returned as a value, with the exception class that the program should see.
    pub async fn call(
        self: &Arc<Self>,
        Call { session, number, pool, description, worker_config, checkpoint_folder, method }: Call,
        body: Bytes,
        early: mpsc::Sender<Reply>,
    ) -> Result<Reply> {
        let (client, context, job) = (self.client(session)?, Arc::clone(self), self.begin(number));
        *client.checkpoint_folder.lock() = checkpoint_folder;
        let request_options = RequestOptions {
            jobs: Some(self.jobs.for_query(&pool, &description)),
            cancel: job.cancel.clone(),
            python_prelude: self.prelude(&worker_config)?,
        };
        let outcome =
            on_own_thread(move || context.answer(&client, method, body, request_options, &early))
                .await;
        Ok(outcome.unwrap_or_else(|error| (json!({"failure": Failure::from(error)}), Vec::new())))
    }

    fn answer(
        &self,
        client: &Client,
        method: Method,
        body: Bytes,
        request_options: RequestOptions,
        early: &mpsc::Sender<Reply>,
    ) -> Result<Reply, SparkError> {
        fn read<M: Message + Default>(body: Bytes) -> Result<M, SparkError> {
            M::decode(body).map_err(SparkError::plain)
        }
        fn written<M: Message>(messages: impl IntoIterator<Item = M>) -> Reply {
            let parts: Vec<Bytes> =
                messages.into_iter().map(|message| message.encode_to_vec().into()).collect();
            (json!({"lengths": parts.iter().map(Bytes::len).collect::<Vec<_>>()}), parts)
        }
        Ok(match method {
            Method::ExecutePlan => {
                let send =
                    |responses| early.blocking_send(written(responses)).map_err(SparkError::plain);
                written(client.execute(&read(body)?, request_options, send)?)
            }
            Method::AnalyzePlan => written([client.analyze(&read(body)?, request_options)?]),
            Method::Config => written([client.config(&read(body)?)?]),
            Method::Pin => (json!({"pinned": client.pin(&body, request_options)?}), Vec::new()),
            Method::Open { frame } => {
                let opened = client.session.run(request_options)?.open(&*client.held(frame)?)?;
                (
                    json!({"id": self.handles.lock().add_query(opened.dataset), "partitions": opened.partitions}),
                    vec![opened.code],
                )
            }
            Method::Adopt { steps, schema } => {
                let (row, partitions) =
                    (from_json(&schema)?, steps.last().map_or(0, |step| step.partitions));
                let dataset =
                    self.handles.lock().dataset(&self.jobs, steps).map_err(SparkError::plain)?;
                let table = External {
                    dataset,
                    partitions,
                    code: self.code(&body, None).map_err(SparkError::plain)?,
                    schema: positional(&row.0),
                };
                (
                    json!({"id": client.hold(client.session.run(request_options)?.analyse(source(table, row))?)}),
                    Vec::new(),
                )
            }
        })
    }
}
