//! `firesteel run` and `firesteel check`: a manifest with no cluster.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use firesteel_crds::{Application, Role, SparkApplication, read_manifests, to_yaml};
use firesteel_local::Shape;
use firesteel_pods::{Blueprint, Installation, Submission};

use crate::local::{self, Executors};
use crate::program::Program;
use crate::{machine, script};

/// Runs each application in turn, on as many threads as its executors have slots.
pub async fn run(file: &Path) -> Result<()> {
    for Checked { resource, application, .. } in load(file)? {
        let Application { mut settings, program, executor, slots, executors, .. } = application;
        local::warn_without_effect(&application.without_effect);
        if resource.spec.volumes.iter().flatten().next().is_some() {
            tracing::warn!("volumes are not mounted: the script's paths are this machine's");
        }
        let program = Program::new(program.source, &program.arguments, &settings)?;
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

pub fn check(file: &Path, as_yaml: bool) -> Result<()> {
    let mut out = io::stdout().lock();
    for Checked { application, blueprint, .. } in load(file)? {
        local::warn_without_effect(&application.without_effect);
        let pods = [blueprint.driver(None), blueprint.executor(1, None, None)];
        if as_yaml {
            pods.iter().try_for_each(|pod| anyhow::Ok(write!(out, "---\n{}", to_yaml(pod)?)?))?;
            continue;
        }
        let engine = if application.settings.is_python() { "Python" } else { "SQL" };
        writeln!(out, "{} is valid and runs on Firesteel's {engine} engine", application.name)?;
        for (role, pod) in [Role::Driver, Role::Executor].into_iter().zip(pods) {
            let (name, size) = (pod.metadata.name.unwrap_or_default(), application.size(role));
            let (cpu, memory) = (&size.cpu_request, size.memory_request_mib);
            write!(out, "  {name}: cpu {cpu}, memory {memory}Mi")?;
            if role == Role::Executor {
                let Application { slots, executors, .. } = application;
                let growth = if application.dynamic_allocation { " at first" } else { "" };
                write!(out, ", slots {slots}; pods like it{growth}: {executors}")?;
            }
            writeln!(out)?;
        }
    }
    Ok(())
}

struct Checked {
    resource: SparkApplication,
    application: Application,
    blueprint: Blueprint,
}

/// The file's applications, once all have passed every check that the operator would make.
fn load(file: &Path) -> Result<Vec<Checked>> {
    let text = script::read(file)?;
    let check = |resource: SparkApplication| {
        let application = Application::resolve(&resource)?;
        firesteel_scheduler::Config::from_settings(&application.settings)?;
        let (installation, submission) = (Installation::default(), Submission::default());
        let blueprint = Blueprint::new(&resource, &application, &installation, &submission)?;
        anyhow::Ok(Checked { resource, application, blueprint })
    };
    let check_all = || read_manifests(&text)?.into_iter().map(check).collect::<Result<_>>();
    check_all().with_context(|| file.display().to_string())
}
