//! What a valid manifest means, on a cluster and on a laptop alike.

use firesteel_settings::{Settings, known};
use k8s_openapi::api::core::v1::PodTemplateSpec;

use crate::engine::{self, Engine, NativeImages};
use crate::error::Invalid;
use crate::role::Role;
use crate::size::PodSize;
use crate::spec::{ApplicationType, Dependencies, SparkApplication, SparkApplicationSpec};
use crate::support::Support;

/// A manifest that has passed validation, with its defaults filled in.
#[derive(Debug, Clone, PartialEq)]
pub struct Application {
    /// The object's name, or the stem of its `generateName`.
    pub name: String,
    /// What runs it.
    pub engine: Engine,
    /// Completes "it runs on that engine because".
    pub engine_reason: String,
    /// By role: the image, unless it is left to the installation.
    images: [Option<String>; 2],
    /// `sparkConf`, `hadoopConf`, and the fields that stand for settings.
    pub settings: Settings,
    /// What the driver runs.
    pub program: Program,
    /// The CPU and memory of the driver's pod.
    pub driver: PodSize,
    /// The CPU and memory of each executor's pod.
    pub executor: PodSize,
    /// The tasks that one executor runs at once.
    pub slots: u32,
    /// The executors that it starts with.
    pub executors: u32,
    /// Whether the number of executors follows the work.
    pub dynamic_allocation: bool,
    /// The fields and settings that are set and change nothing. Tell the user once.
    pub without_effect: Vec<String>,
}

/// What a driver runs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Program {
    /// Where its code comes from.
    pub source: Source,
    /// The manifest's `arguments`.
    pub arguments: Vec<String>,
}

/// Where a program's code comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    /// The text of `mainApplicationSource`.
    Inline(String),
    /// A URL, or a path where the driver runs.
    File(String),
    /// Whatever Spark Connect clients ask for.
    ConnectServer,
}

impl Application {
    /// Validates a manifest and chooses its engine. Fails with the first field or setting that is
    /// wrong, or with all that the chosen engine lacks.
    pub fn resolve(resource: &SparkApplication, native: &NativeImages) -> Result<Self, Invalid> {
        let name = checked_name(resource)?;
        let spec = &resource.spec;
        let settings = settings(&name, spec);
        let mut support = Support::of(spec, &settings)?;
        check_placement(resource, &settings)?;
        check_counts(spec, &settings)?;
        check_exposures(spec)?;

        let (mut images, mut strays) = ([None, None], Vec::new());
        for role in Role::BOTH {
            let (template, unknown) = template(spec, role, &settings)?;
            let main = template.spec.and_then(|pod| pod.containers.into_iter().next());
            let named = [&spec.role(role).image, &spec.image, &main.and_then(|main| main.image)];
            images[role as usize] =
                named.into_iter().flatten().find(|image| !image.is_empty()).cloned();
            strays.extend(unknown);
        }
        let needs = std::mem::take(&mut support.needs_jvm);
        let (engine, engine_reason) = engine::choose(spec, &images, needs, native)?;
        let without_effect = [support.without_effect(engine), strays].concat();

        let executor = PodSize::of(Role::Executor, spec, &settings)?;
        let slots = settings.slots(executor.cores)?;
        let dynamic_allocation = settings.value(known::DYNAMIC_ALLOCATION)?;
        Ok(Self {
            name,
            engine,
            engine_reason,
            images,
            program: program(spec)?,
            driver: PodSize::of(Role::Driver, spec, &settings)?,
            executor,
            slots,
            executors: initial_executors(&settings, dynamic_allocation)?,
            dynamic_allocation,
            without_effect,
            settings,
        })
    }

    /// The role's image, or `None` if the manifest leaves it to the installation.
    pub fn image(&self, role: Role) -> Option<&str> {
        self.images[role as usize].as_deref()
    }

    /// The role's pod template, with the main container first if it has any.
    pub fn template(
        &self,
        spec: &SparkApplicationSpec,
        role: Role,
    ) -> Result<PodTemplateSpec, Invalid> {
        Ok(template(spec, role, &self.settings)?.0)
    }

    /// The CPU and memory of the role's pods.
    pub fn size(&self, role: Role) -> &PodSize {
        match role {
            Role::Driver => &self.driver,
            Role::Executor => &self.executor,
        }
    }
}

/// The name becomes a label's value and a part of pods' names.
fn checked_name(resource: &SparkApplication) -> Result<String, Invalid> {
    let metadata = &resource.metadata;
    let generated = || Some(metadata.generate_name.as_deref()?.trim_end_matches('-'));
    let name = metadata.name.as_deref().or_else(generated).unwrap_or_default();
    let valid = name.len() <= crate::names::MAX_LENGTH
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && !name.ends_with('-')
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    let rule = "expected at most 63 lower-case letters, digits and inner dashes, a letter first";
    valid.then(|| name.to_owned()).ok_or_else(|| Invalid::field("metadata.name", rule))
}

fn check_placement(resource: &SparkApplication, settings: &Settings) -> Result<(), Invalid> {
    const NAMESPACE: &str = "spark.kubernetes.namespace";
    let spec = &resource.spec;
    for role in Role::BOTH {
        let selectors = [&spec.node_selector, &spec.role(role).node_selector];
        if selectors.iter().all(|selector| selector.iter().flatten().next().is_some()) {
            let path = format!("spec.{role}.nodeSelector");
            return Err(Invalid::field(path, "cannot be set together with spec.nodeSelector"));
        }
    }
    match (settings.get(NAMESPACE), &resource.metadata.namespace) {
        (Some(set), Some(namespace)) if set != namespace => {
            Err(settings.invalid(NAMESPACE, format!("the application is in {namespace}")).into())
        }
        _ => Ok(()),
    }
}

/// Also gives the fields that a pod lacks. As in Spark, the first container is the main one unless
/// another has the name.
fn template(
    spec: &SparkApplicationSpec,
    role: Role,
    settings: &Settings,
) -> Result<(PodTemplateSpec, Vec<String>), Invalid> {
    let Some(written) = &spec.role(role).template else { return Ok(Default::default()) };
    let (mut template, unknown): (PodTemplateSpec, _) =
        written.read(&format!("spec.{role}.template"))?;
    let name = settings.get(&format!("spark.kubernetes.{role}.podTemplateContainerName"));
    let containers = &mut template.spec.get_or_insert_default().containers;
    let main =
        containers.iter().position(|container| container.name == name.unwrap_or(role.container()));
    main.into_iter().for_each(|main| containers[..=main].rotate_right(1));
    Ok((template, unknown))
}

/// Each of these becomes far more in the operator than it takes in a manifest.
fn check_counts(spec: &SparkApplicationSpec, settings: &Settings) -> Result<(), Invalid> {
    const MOST: usize = 64;
    let folders = settings.text(known::LOCAL_DIRS).map_or(0, |all| all.split(',').count());
    let ports = spec.driver_ingress_options.as_ref().map_or(0, Vec::len);
    let counts = [(known::LOCAL_DIRS.key, folders), ("spec.driverIngressOptions", ports)];
    match counts.into_iter().find(|(_, count)| *count > MOST) {
        Some((field, _)) => Err(Invalid::field(field, format!("expected at most {MOST} entries"))),
        None => Ok(()),
    }
}

fn check_exposures(spec: &SparkApplicationSpec) -> Result<(), Invalid> {
    let all = spec.driver_ingress_options.as_deref().unwrap_or_default();
    for (index, exposure) in all.iter().enumerate() {
        let (port, format) = (exposure.service_port, &exposure.ingress_url_format);
        let mut earlier = all[..index].iter();
        if port.is_none()
            || format.is_none()
            || earlier
                .any(|other| other.service_port == port || other.ingress_url_format == *format)
        {
            let reason = "needs a servicePort and an ingressURLFormat of its own";
            return Err(Invalid::field(format!("spec.driverIngressOptions[{index}]"), reason));
        }
    }
    Ok(())
}

fn program(spec: &SparkApplicationSpec) -> Result<Program, Invalid> {
    let source = match (&spec.main_application_source, &spec.main_application_file) {
        _ if spec.is_connect_server() => Source::ConnectServer,
        (Some(text), None) => Source::Inline(text.clone()),
        (None, Some(file)) => Source::File(match file.split_once("://") {
            Some(("local" | "file", path)) => path.to_owned(),
            _ => file.clone(),
        }),
        _ => return Err(Invalid::field("spec", ONE_PROGRAM)),
    };
    Ok(Program { source, arguments: spec.arguments.clone().unwrap_or_default() })
}

pub(crate) const ONE_PROGRAM: &str =
    "set exactly one of mainApplicationFile and mainApplicationSource";

fn initial_executors(settings: &Settings, dynamic_allocation: bool) -> Result<u32, Invalid> {
    let fixed = settings.given(known::EXECUTORS)?;
    if !dynamic_allocation {
        let none = || settings.invalid(known::EXECUTORS.key, "expected at least 1").into();
        return Some(fixed.unwrap_or(1)).filter(|count| *count > 0).ok_or_else(none);
    }
    let least =
        settings.value(known::INITIAL_EXECUTORS)?.max(settings.value(known::MIN_EXECUTORS)?);
    let most = settings.given(known::MAX_EXECUTORS)?.unwrap_or(u32::MAX);
    Ok(fixed.unwrap_or(0).max(least).min(most))
}

/// Later lines win: defaults, then `sparkConf`, then the fields.
fn settings(name: &str, spec: &SparkApplicationSpec) -> Settings {
    fn set(settings: &mut Settings, key: &str, value: Option<impl ToString>) {
        settings.extend(value.map(|value| (format!("spark.{key}"), value.to_string())));
    }
    let mut all = Settings::default();
    let settings = &mut all;
    set(settings, "app.name", Some(name));
    let major = spec.spark_version.as_deref().and_then(|version| version.split('.').next());
    set(settings, "sql.ansi.enabled", matches!(major, Some("2" | "3")).then_some(false));
    set(settings, "kubernetes.memoryOverheadFactor", spec.memory_overhead_factor.as_ref());

    let given: Settings = spec.spark_conf.iter().flatten().collect();
    let mut opened =
        spec.driver_ingress_options.iter().flatten().filter_map(|exposure| exposure.service_port);
    let shows_ui =
        spec.spark_ui_options.as_ref().is_some_and(|options| *options != Default::default())
            || opened.any(|port| given.value(known::UI_PORT).map(i32::from) == Ok(port));
    settings.extend(shows_ui.then_some((known::UI_IS_PUBLIC.key, "true")));

    settings.extend(given.iter());
    for (key, value) in spec.hadoop_conf.iter().flatten() {
        set(settings, &format!("hadoop.{key}"), Some(value));
    }

    settings.unset(known::LANGUAGE.key);
    let runs_python = spec.kind == ApplicationType::Python || spec.is_connect_server();
    settings.extend(runs_python.then_some((known::LANGUAGE.key, "python")));
    if let Some(Dependencies { files, py_files, archives, .. }) = &spec.deps {
        for (key, paths) in [("files", files), ("submit.pyFiles", py_files), ("archives", archives)]
        {
            set(
                settings,
                key,
                paths.as_ref().filter(|list| !list.is_empty()).map(|list| list.join(",")),
            );
        }
    }
    for role in Role::BOTH {
        let pod = spec.role(role);
        set(settings, &format!("{role}.cores"), pod.cores);
        set(settings, &format!("{role}.extraJavaOptions"), pod.java_options.as_ref());
        set(settings, &format!("{role}.memory"), pod.memory.as_ref());
        set(settings, &format!("{role}.memoryOverhead"), pod.memory_overhead.as_ref());
        set(settings, &format!("kubernetes.{role}.request.cores"), pod.core_request.as_ref());
        set(settings, &format!("kubernetes.{role}.limit.cores"), pod.core_limit.as_ref());
    }
    set(settings, "kubernetes.driver.pod.name", spec.driver.pod_name.as_ref());
    set(settings, "executor.instances", spec.executor.instances);
    set(settings, "kubernetes.executor.deleteOnTermination", spec.executor.delete_on_termination);
    if let Some(dynamic) = &spec.dynamic_allocation {
        set(settings, "dynamicAllocation.enabled", dynamic.enabled);
        set(settings, "dynamicAllocation.initialExecutors", dynamic.initial_executors);
        set(settings, "dynamicAllocation.minExecutors", dynamic.min_executors);
        set(settings, "dynamicAllocation.maxExecutors", dynamic.max_executors);
        set(
            settings,
            "dynamicAllocation.shuffleTracking.enabled",
            dynamic.shuffle_tracking_enabled,
        );
        let timeout = dynamic.shuffle_tracking_timeout.map(|millis| format!("{millis}ms"));
        set(settings, "dynamicAllocation.shuffleTracking.timeout", timeout);
    }
    all
}
