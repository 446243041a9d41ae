//! A Spark Connect endpoint: `firesteel serve` on this machine, and a `SparkConnect`'s driver.

use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;
use std::{env, fs};

use anyhow::{Context, Result};
use clap::Args;
use firesteel_connect::Access;
use firesteel_jobs::{Driver, Jobs};
use firesteel_python_bridge::NotebookWorkers;
use firesteel_session::Application;
use firesteel_settings::{Settings, connect, known};
use tokio::net::TcpListener;

use crate::program::Program;
use crate::{console, submit};

#[derive(Args)]
#[command(args_override_self = true)]
pub struct Flags {
    /// On the loopback address; 0 takes any that is free
    #[arg(long, default_value_t = connect::PORT)]
    port: u16,
    #[command(flatten)]
    application: submit::ApplicationFlags,
}

pub async fn run(Flags { port, application }: Flags) -> Result<()> {
    let address = (Ipv4Addr::LOCALHOST, port).into();
    application.run("firesteel", true, |_| Ok(Program::Server(address))).await
}

/// Loopback, unless the settings name another address.
pub fn address_in_pod(settings: &Settings) -> Result<std::net::SocketAddr> {
    Ok((settings.value(known::CONNECT_ADDRESS)?, settings.value(known::CONNECT_PORT)?).into())
}

/// Ends only if the listener fails.
pub async fn answer(address: std::net::SocketAddr, driver: &Driver) -> Result<()> {
    let settings = &driver.membership.settings;
    let access = access(settings)?;
    let listener = TcpListener::bind(address).await;
    let listener = listener.with_context(|| format!("cannot listen on port {}", address.port()))?;
    let jobs = Jobs::connect(driver, Vec::new()).await?;
    let workers = Arc::new(NotebookWorkers::new(jobs.clone(), settings.clone())?);
    console::say(format_args!("listening on sc://{}", listener.local_addr()?));
    let application = Application::new(jobs, settings.clone());
    Ok(firesteel_connect::serve(listener, access, application, settings, workers).await?)
}

fn access(settings: &Settings) -> Result<Access> {
    let read = |folder: &str, name| {
        let file = Path::new(folder).join(name);
        fs::read(&file).with_context(|| format!("cannot read {}", file.display()))
    };
    let tls = |folder| anyhow::Ok((read(folder, "tls.crt")?, read(folder, "tls.key")?));
    let token = settings.text(known::CONNECT_TOKEN).map(str::to_owned);
    // A Secret that was made from a file often ends in a line break.
    let token =
        env::var(connect::TOKEN_VARIABLE).ok().or(token).map(|token| token.trim().to_owned());
    anyhow::ensure!(token.as_deref() != Some(""), "the Spark Connect token is empty");
    Ok(Access { token, tls: settings.text(known::CONNECT_TLS).map(tls).transpose()? })
}
