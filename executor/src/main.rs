//! The `firesteel` command: all that runs in an application's pods, or on a laptop.

mod arguments;
mod console;
mod descendants;
mod fence;
mod history;
mod local;
mod machine;
mod manifest;
mod master;
mod pod;
mod program;
mod properties;
mod python;
mod script;
mod serve;
mod signals;
mod submit;

use std::process::ExitCode;

use clap::Parser;
use firesteel_python_bridge::Exit;
use tracing::level_filters::LevelFilter;

use crate::arguments::{Arguments, Command};
use crate::signals::Signal;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Plans are walked recursively. Only the pages that are touched cost memory.
const STACK_BYTES: usize = 64 << 20;

fn main() -> ExitCode {
    let command = Arguments::parse().command;
    let in_pod = matches!(command, Command::Driver | Command::Executor { child: false });
    console::start_log(if in_pod { LevelFilter::INFO } else { LevelFilter::WARN });
    let Err(error) = execute(command) else { return ExitCode::SUCCESS };
    let message = firesteel_settings::redact(&format!("{error:#}")).into_owned();
    let exit = error.downcast_ref::<Exit>();
    if exit.is_none() {
        console::say(format_args!("error: {message}"));
    }
    if in_pod {
        pod::write_termination_log(&message);
    }
    let program_code = exit.map(|exit| exit.code.into());
    program_code.or(error.downcast_ref().map(Signal::exit_code)).unwrap_or(ExitCode::FAILURE)
}

fn execute(command: Command) -> anyhow::Result<()> {
    // These threads only move messages. Tasks and the script have their own.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads((machine::cores() as usize / 4).clamp(1, 8))
        .thread_name("io")
        .thread_stack_size(STACK_BYTES)
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(runtime.spawn(async move {
        match command {
            Command::Submit(flags) => submit::run(*flags).await,
            Command::Serve(flags) => serve::run(*flags).await,
            Command::Run { manifest } => manifest::run(&manifest).await,
            Command::Check(flags) => manifest::check(flags),
            Command::Report { log, output } => history::report(&log, output.as_deref()),
            Command::Completions { shell } => arguments::print_completions(shell),
            Command::Copy { target } => pod::copy_program(&target),
            Command::Driver => pod::driver().await,
            Command::Executor { child } => pod::executor(child).await,
        }
    }));
    // An interrupted script may be stuck in a read or a write.
    runtime.shutdown_background();
    outcome?
}
