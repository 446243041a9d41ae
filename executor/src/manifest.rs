//! `firesteel run` and `firesteel check`: manifests with no cluster.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};
use firesteel_crds::{
    Application, Engine, Manifest, NativeImages, Role, SparkApplication, read_manifests, to_yaml,
};
use firesteel_local::Shape;
use firesteel_pods::{Blueprint, ConnectServer, Installation, Submission};

use crate::local::{self, Executors};
use crate::program::Program;
use crate::{console, machine, script};

#[derive(Args)]
pub struct CheckFlags {
    /// YAML files
    #[arg(required = true)]
    manifests: Vec<PathBuf>,
    /// Print the driver and the first executor in full
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
    /// As in the chart's spark.nativeImages
    #[arg(long = "native-image", value_name = "IMAGE")]
    native_images: Vec<String>,
}

#[derive(Clone, ValueEnum)]
enum Format {
    Yaml,
}

/// Runs each application in turn, on as many threads as its executors have slots.
pub async fn run(file: &Path) -> Result<()> {
    // No image is used here, so none decides the engine.
    let installation = installation(vec!["*".into()]);
    let all: Vec<_> = load(file, &installation)?.into_iter().collect::<Result<_>>()?;
    if let Some(Checked { application, .. }) =
        all.iter().find(|checked| checked.application.engine == Engine::Jvm)
    {
        bail!("{} needs Spark's JVM, as {}", application.name, application.engine_reason);
    }
    for Checked { resource, application, .. } in all {
        let Application { mut settings, program, executor, slots, executors, .. } = application;
        local::warn_without_effect(&application.without_effect);
        if resource.spec.volumes.iter().flatten().next().is_some() {
            tracing::warn!("volumes are not mounted: the script's paths are this machine's");
        }
        let program = Program::new(program.source, &program.arguments, &settings)?;
        if matches!(program, Program::Server(_)) {
            bail!("{} is a Spark Connect server; use firesteel serve", application.name);
        }
        let executors = executors.max(1);
        let shape = Shape {
            executors: 1,
            slots: slots.saturating_mul(executors).min(machine::cores()),
            memory: executor
                .memory_limit()
                .saturating_mul(executors.into())
                .min(machine::spare_memory()),
        };
        settings.set("spark.master", format!("local[{}]", shape.slots));
        local::run(program, settings, |_| Ok(Executors::Threads(shape))).await?;
    }
    Ok(())
}

/// Goes on past an invalid manifest, so that one run names them all.
pub fn check(CheckFlags { manifests, output, native_images }: CheckFlags) -> Result<()> {
    let (installation, mut invalid) = (installation(native_images), 0);
    let mut out = io::stdout().lock();
    for file in &manifests {
        for outcome in load(file, &installation).unwrap_or_else(|error| vec![Err(error)]) {
            match outcome {
                Ok(checked) => checked.print(output.is_some(), &mut out)?,
                Err(error) => {
                    console::say(format_args!("error: {error:#}"));
                    invalid += 1;
                }
            }
        }
    }
    match invalid {
        0 => Ok(()),
        1 => bail!("1 manifest is not valid"),
        _ => bail!("{invalid} manifests are not valid"),
    }
}

fn installation(native_images: Vec<String>) -> Installation {
    Installation { native_images: NativeImages(native_images), ..Installation::default() }
}

struct Checked {
    /// Of the manifest, which may be a parent of the application.
    name: String,
    resource: SparkApplication,
    application: Application,
    blueprint: Blueprint,
}

impl Checked {
    /// Makes every check that the operator would.
    fn new(manifest: Manifest, installation: &Installation) -> Result<Self> {
        let (name, resource) = match manifest {
            Manifest::Application(resource) => (None, *resource),
            Manifest::Schedule(schedule) => {
                let due =
                    schedule.timetable()?.next_after(std::time::SystemTime::now().try_into()?)?;
                (schedule.metadata.name.clone(), schedule.run(due))
            }
            Manifest::Connect(connect) => (
                connect.metadata.name.clone(),
                ConnectServer::of(&connect, installation)?.application,
            ),
        };
        let application = Application::resolve(&resource, &installation.native_images)?;
        if application.engine == Engine::Firesteel {
            firesteel_scheduler::Config::from_settings(&application.settings)?;
        }
        let blueprint =
            Blueprint::new(&resource, &application, installation, &Submission::default())?;
        Ok(Self {
            name: name.unwrap_or(application.name.clone()),
            resource,
            application,
            blueprint,
        })
    }

    fn print(&self, as_yaml: bool, out: &mut impl Write) -> Result<()> {
        let Self { name, application, blueprint, .. } = self;
        let Application { engine, engine_reason, without_effect, slots, executors, .. } =
            application;
        let pods = [blueprint.driver(None), blueprint.executor(1, None, None)];
        if as_yaml {
            local::warn_without_effect(without_effect);
            return pods.iter().try_for_each(|pod| Ok(write!(out, "---\n{}", to_yaml(pod)?)?));
        }
        writeln!(out, "{name} is valid and runs on the {engine} engine, as {engine_reason}")?;
        for (role, pod) in Role::BOTH.into_iter().zip(pods) {
            let (name, size) = (pod.metadata.name.unwrap_or_default(), application.size(role));
            let (cpu, memory) = (&size.cpu_request, size.memory_request_mib);
            write!(out, "  {name}: cpu {cpu}, memory {memory}Mi")?;
            if role == Role::Executor {
                let growth = if application.dynamic_allocation { " at first" } else { "" };
                write!(out, ", slots {slots}; pods like it{growth}: {executors}")?;
            }
            writeln!(out)?;
        }
        if !without_effect.is_empty() {
            writeln!(out, "  these have no effect: {}", without_effect.join(", "))?;
        }
        Ok(())
    }
}

fn load(file: &Path, installation: &Installation) -> Result<Vec<Result<Checked>>> {
    let documents =
        read_manifests(&script::read(file)?).with_context(|| file.display().to_string())?;
    let checked = documents.into_iter().map(|(number, manifest)| {
        let checked =
            manifest.map_err(Into::into).and_then(|manifest| Checked::new(manifest, installation));
        checked.with_context(|| format!("{}: document {number}", file.display()))
    });
    Ok(checked.collect())
}
