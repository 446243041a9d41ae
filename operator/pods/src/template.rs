//! What all pods of one role have in common: the manifest's fields, laid over its pod template.

use std::collections::BTreeMap;

use firesteel_crds::{Application, Engine, Invalid, Role, RoleSpec, Source, SparkApplication};
use firesteel_settings::{Settings, connect};
use k8s_openapi::DeepMerge;
use k8s_openapi::api::core::v1::{
    Container, ContainerPort, LocalObjectReference, PodSpec, Probe, ResourceRequirements,
    TCPSocketAction,
};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use crate::blueprint::Submission;
use crate::installation::Installation;
use crate::resources::{CPU, MEMORY, Resources};
use crate::{environment, labels};

/// The main container is the first in `spec.containers`.
#[derive(Debug, Clone)]
pub(crate) struct Template {
    pub metadata: ObjectMeta,
    pub spec: PodSpec,
}

impl Template {
    pub fn main(&mut self) -> &mut Container {
        &mut self.spec.containers[0]
    }

    pub fn label(&mut self, key: &str, value: impl Into<String>) {
        self.metadata.labels.get_or_insert_default().insert(key.into(), value.into());
    }

    pub fn annotate(&mut self, key: &str, value: impl Into<String>) {
        self.metadata.annotations.get_or_insert_default().insert(key.into(), value.into());
    }

    pub fn open_port(&mut self, name: &str, container_port: i32) {
        let ports = self.main().ports.get_or_insert_default();
        let is_taken = |port: &ContainerPort| {
            port.container_port == container_port || port.name.as_deref() == Some(name)
        };
        if !ports.iter().any(is_taken) {
            let name = Some(name.into());
            ports.push(ContainerPort { name, container_port, ..Default::default() });
        }
    }

    /// Spark fills in such words as `{{APP_ID}}` in labels and annotations.
    pub fn fill_in(&mut self, word: &str, value: &str) {
        let ObjectMeta { labels, annotations, .. } = &mut self.metadata;
        let texts = labels.iter_mut().chain(annotations).flat_map(BTreeMap::values_mut);
        texts.filter(|text| text.contains(word)).for_each(|text| *text = text.replace(word, value));
    }
}

pub(crate) struct Inputs<'a> {
    pub resource: &'a SparkApplication,
    pub application: &'a Application,
    pub installation: &'a Installation,
    pub submission: &'a Submission,
}

impl Inputs<'_> {
    pub fn template(&self, role: Role) -> Result<Template, Invalid> {
        let base = self.application.template(&self.resource.spec, role)?;
        let mut pod = Template {
            metadata: self.metadata(role, base.metadata.unwrap_or_default()),
            spec: base.spec.unwrap_or_default(),
        };
        if pod.spec.containers.is_empty() {
            pod.spec.containers.push(Container::default());
        }
        self.shape_main(role, pod.main())?;
        self.shape_pod(role, &mut pod.spec);
        self.mount_volumes(role, &mut pod)?;
        match self.application.engine {
            Engine::Firesteel => self.start_firesteel(role, &mut pod),
            Engine::Jvm => self.start_spark(role, &mut pod)?,
        }
        if role == Role::Driver && self.application.program.source == Source::ConnectServer {
            serve_connect(&mut pod);
        }
        pod.fill_in("{{APP_ID}}", &self.submission.application_id);
        Ok(pod)
    }

    /// The settings that shape the role's pods here. Spark applies them to its own executors.
    pub fn shaping(&self, role: Role, prefix: &str) -> impl Iterator<Item = (String, String)> {
        let applies = role == Role::Driver || self.application.engine == Engine::Firesteel;
        self.application.settings.under(prefix).filter(move |_| applies)
    }

    fn shape_pod(&self, role: Role, pod: &mut PodSpec) {
        let (common, settings) = (&self.resource.spec, &self.application.settings);
        let role_spec = common.role(role);
        let setting = |key: &str| settings.get(&format!("spark.kubernetes.{key}")).map(Into::into);
        let mut node_selector: BTreeMap<_, _> = (settings.under("spark.kubernetes.node.selector."))
            .chain(settings.under(&format!("spark.kubernetes.{role}.node.selector.")))
            .collect();
        node_selector.extend(
            common.node_selector.iter().chain(&role_spec.node_selector).flatten().map(cloned),
        );
        let mut pull_secrets = common.image_pull_secrets.clone().unwrap_or_default();
        let listed: Option<String> = setting("container.image.pullSecrets");
        pull_secrets.extend(
            listed.iter().flat_map(|names| names.split(',')).map(|name| name.trim().into()),
        );
        let on_host = role_spec.host_network == Some(true);
        append(&mut pod.tolerations, &role_spec.tolerations);
        append(&mut pod.init_containers, &role_spec.init_containers);
        pod.containers.extend(role_spec.sidecars.iter().flatten().cloned());
        pod.merge_from(PodSpec {
            service_account_name: role_spec.service_account.clone(),
            image_pull_secrets: references(&pull_secrets),
            node_selector: Some(node_selector).filter(|selector| !selector.is_empty()),
            affinity: role_spec.affinity.clone(),
            scheduler_name: (role_spec.scheduler_name.clone())
                .or_else(|| setting(&format!("{role}.scheduler.name")))
                .or_else(|| setting("scheduler.name")),
            priority_class_name: role_spec.priority_class_name.clone(),
            security_context: role_spec.pod_security_context.clone(),
            dns_config: role_spec.dns_config.clone(),
            host_aliases: role_spec.host_aliases.clone(),
            host_network: on_host.then_some(true),
            dns_policy: on_host.then(|| "ClusterFirstWithHostNet".into()),
            share_process_namespace: role_spec.share_process_namespace,
            termination_grace_period_seconds: role_spec.termination_grace_period_seconds,
            ..Default::default()
        });
        pod.service_account_name =
            pod.service_account_name.take().or(common.driver.service_account.clone());
    }

    fn shape_main(&self, role: Role, main: &mut Container) -> Result<(), Invalid> {
        let (common, settings) = (&self.resource.spec, &self.application.settings);
        let role_spec = common.role(role);
        environment::set(main, self.variables(role)?);
        append(&mut main.env_from, &role_spec.env_from);
        let port = |port: &firesteel_crds::Port| ContainerPort {
            name: Some(port.name.clone()),
            protocol: Some(port.protocol.clone()),
            container_port: port.container_port,
            ..Default::default()
        };
        let pull_policy = settings.get("spark.kubernetes.container.image.pullPolicy");
        main.merge_from(Container {
            name: role.container().into(),
            image: self.application.image(role).map(Into::into),
            image_pull_policy: common.image_pull_policy.clone().or(pull_policy.map(Into::into)),
            resources: Some(requirements(role, role_spec, self.application)?),
            ports: role_spec.ports.as_ref().map(|ports| ports.iter().map(port).collect()),
            lifecycle: role_spec.lifecycle.clone(),
            security_context: role_spec.security_context.clone(),
            ..Default::default()
        });
        Ok(())
    }

    fn metadata(&self, role: Role, base: ObjectMeta) -> ObjectMeta {
        let (role_spec, settings) = (self.resource.spec.role(role), &self.application.settings);
        let inherited = self.resource.metadata.labels.iter().flatten();
        let mut all = base.labels.unwrap_or_default();
        all.extend(inherited.filter(|(key, _)| !key.starts_with(labels::KUEUE)).map(cloned));
        all.extend(settings.under(&format!("spark.kubernetes.{role}.label.")));
        all.extend(role_spec.labels.iter().flatten().map(cloned));
        let name = self.application.name.as_str();
        let version = self.resource.spec.spark_version.as_deref();
        let fixed = [
            (labels::APPLICATION_NAME, name),
            (labels::SUBMISSION, &self.submission.id),
            (labels::LAUNCHED, "true"),
            ("spark-app-name", name),
            ("spark-app-selector", &self.submission.application_id),
            (labels::ROLE, &role.to_string()),
        ];
        let fixed = fixed.into_iter().chain(version.map(|version| ("spark-version", version)));
        all.extend(fixed.map(|(key, value)| (key.into(), value.into())));

        let mut annotations = base.annotations.unwrap_or_default();
        annotations.extend(settings.under(&format!("spark.kubernetes.{role}.annotation.")));
        annotations.extend(role_spec.annotations.iter().flatten().map(cloned));
        ObjectMeta {
            namespace: self.resource.metadata.namespace.clone(),
            labels: Some(all),
            annotations: Some(annotations).filter(|annotations| !annotations.is_empty()),
            ..Default::default()
        }
    }
}

fn serve_connect(pod: &mut Template) {
    let port = i32::from(connect::PORT);
    pod.label(labels::ROLE, labels::CONNECT_SERVER);
    pod.open_port("spark-connect", port);
    pod.main().readiness_probe.get_or_insert(Probe {
        tcp_socket: Some(TCPSocketAction { port: IntOrString::Int(port), host: None }),
        period_seconds: Some(2),
        ..Default::default()
    });
}

fn requirements(
    role: Role,
    spec: &RoleSpec,
    application: &Application,
) -> Result<ResourceRequirements, Invalid> {
    let size = application.size(role);
    let invalid = |field, reason: String| Invalid::field(format!("spec.{role}.{field}"), reason);
    let cpus = |field, text: &str| {
        Resources::parse(text)
            .ok_or_else(|| invalid(field, format!("'{text}' is not a quantity such as 500m")))
    };
    let mebibytes = |amount: u64| (MEMORY.to_owned(), Quantity(format!("{amount}Mi")));
    let request = cpus("coreRequest", &size.cpu_request)?;
    let requests =
        [mebibytes(size.memory_request_mib), (CPU.into(), Quantity(size.cpu_request.clone()))];
    let mut limits = BTreeMap::from([mebibytes(size.memory_limit_mib)]);
    if let Some(limit) = &size.cpu_limit {
        if cpus("coreLimit", limit)? < request {
            return Err(invalid(
                "coreLimit",
                format!("is below the CPU request, {}", size.cpu_request),
            ));
        }
        limits.insert(CPU.into(), Quantity(limit.clone()));
    }
    limits.extend(devices(role, &application.settings));
    limits
        .extend(spec.gpu.iter().map(|gpu| (gpu.name.clone(), Quantity(gpu.quantity.to_string()))));
    Ok(ResourceRequirements { requests: Some(requests.into()), limits: Some(limits), claims: None })
}

/// Such as `spark.executor.resource.gpu.amount`, with its `vendor`.
fn devices(role: Role, settings: &Settings) -> impl Iterator<Item = (String, Quantity)> {
    let prefix = format!("spark.{role}.resource.");
    settings.under(&prefix).filter_map(move |(key, amount)| {
        let device = key.strip_suffix(".amount")?;
        let vendor = settings.get(&format!("{prefix}{device}.vendor"))?;
        Some((format!("{vendor}/{device}"), Quantity(amount)))
    })
}

fn append<T: Clone>(list: &mut Option<Vec<T>>, more: &Option<Vec<T>>) {
    if let Some(more) = more {
        list.get_or_insert_default().extend_from_slice(more);
    }
}

pub(crate) fn references(names: &[String]) -> Option<Vec<LocalObjectReference>> {
    let reference = |name: &String| LocalObjectReference { name: name.clone() };
    (!names.is_empty()).then(|| names.iter().map(reference).collect())
}

fn cloned((key, value): (&String, &String)) -> (String, String) {
    (key.clone(), value.clone())
}
