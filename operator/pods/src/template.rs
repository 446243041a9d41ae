//! What all pods of one role have in common.

use std::collections::BTreeMap;

use firesteel_crds::{Application, Invalid, PodSize, Role, RoleSpec, SparkApplication};
use k8s_openapi::api::core::v1::{
    Container, ContainerPort, LocalObjectReference, PodSpec, ResourceRequirements,
};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use crate::blueprint::Submission;
use crate::environment::{self, prefixed};
use crate::installation::Installation;
use crate::resources::{CPU, MEMORY, Resources};
use crate::volumes::Volumes;
use crate::{labels, security};

/// The name of a pod's main container.
pub fn container_name(role: Role) -> &'static str {
    match role {
        Role::Driver => "spark-kubernetes-driver",
        Role::Executor => "spark-kubernetes-executor",
    }
}

/// The main container is the only one in `spec.containers`.
#[derive(Debug, Clone)]
pub(crate) struct Template {
    pub metadata: ObjectMeta,
    pub spec: PodSpec,
}

pub(crate) struct Inputs<'a> {
    pub resource: &'a SparkApplication,
    pub application: &'a Application,
    pub installation: &'a Installation,
    pub submission: &'a Submission,
}

impl Inputs<'_> {
    pub fn template(&self, role: Role) -> Result<Template, Invalid> {
        let (common, settings) = (&self.resource.spec, &self.application.settings);
        let own = common.role(role);
        let volumes = Volumes::of(common, role, settings)?;
        let mut node_selector: BTreeMap<_, _> =
            prefixed(settings, "spark.kubernetes.node.selector.").collect();
        node_selector
            .extend(common.node_selector.iter().chain(&own.node_selector).flatten().map(cloned));
        let mut pull_secrets = common.image_pull_secrets.clone().unwrap_or_default();
        if self.named_image(role).is_none() {
            pull_secrets.extend_from_slice(&self.installation.image_pull_secrets);
        }
        let mut spec = PodSpec {
            containers: vec![self.container(role, &volumes)?],
            init_containers: own.init_containers.clone(),
            volumes: Some(volumes.volumes),
            restart_policy: Some(if role == Role::Driver { "Never" } else { "OnFailure" }.into()),
            service_account_name: own
                .service_account
                .clone()
                .or(common.driver.service_account.clone()),
            automount_service_account_token: Some(false),
            enable_service_links: Some(false),
            image_pull_secrets: references(&pull_secrets),
            node_selector: Some(node_selector).filter(|selector| !selector.is_empty()),
            affinity: own.affinity.clone(),
            tolerations: own.tolerations.clone(),
            scheduler_name: own.scheduler_name.clone(),
            priority_class_name: own.priority_class_name.clone(),
            security_context: own.pod_security_context.clone(),
            dns_config: own.dns_config.clone(),
            host_aliases: own.host_aliases.clone(),
            share_process_namespace: own.share_process_namespace,
            termination_grace_period_seconds: own.termination_grace_period_seconds,
            ..Default::default()
        };
        security::restrict(&mut spec);
        Ok(Template { metadata: self.metadata(role), spec })
    }

    fn named_image(&self, role: Role) -> Option<&String> {
        let common = &self.resource.spec;
        common.role(role).image.iter().chain(&common.image).find(|image| !image.is_empty())
    }

    fn container(&self, role: Role, volumes: &Volumes) -> Result<Container, Invalid> {
        let own = self.resource.spec.role(role);
        let mut env = environment::of_manifest(role, own, &self.application.settings);
        env.extend(environment::for_joining(role, self.application, self.installation, volumes));
        let Installation { image, python_image, image_pull_policy, .. } = self.installation;
        let default = if self.application.settings.is_python() { python_image } else { image };
        let (image, default_policy) = match self.named_image(role) {
            Some(image) => (image, None),
            None => (default, image_pull_policy.clone()),
        };
        let ports = own.ports.as_ref().map(|ports| {
            let port = |port: &firesteel_crds::Port| ContainerPort {
                name: Some(port.name.clone()),
                protocol: Some(port.protocol.clone()),
                container_port: port.container_port,
                ..Default::default()
            };
            ports.iter().map(port).collect()
        });
        Ok(Container {
            name: container_name(role).into(),
            image: Some(image.clone()),
            image_pull_policy: self.resource.spec.image_pull_policy.clone().or(default_policy),
            command: Some(vec!["/usr/local/bin/firesteel".into(), role.to_string()]),
            env: Some(env),
            env_from: own.env_from.clone(),
            resources: Some(requirements(role, own, self.application.size(role))?),
            volume_mounts: Some(volumes.mounts.clone()),
            ports,
            // Not for the driver, whose log holds query results.
            termination_message_policy: (role == Role::Executor)
                .then(|| "FallbackToLogsOnError".into()),
            lifecycle: own.lifecycle.clone(),
            security_context: own.security_context.clone(),
            ..Default::default()
        })
    }

    fn metadata(&self, role: Role) -> ObjectMeta {
        let (own, settings) = (self.resource.spec.role(role), &self.application.settings);
        let inherited = self.resource.metadata.labels.iter().flatten();
        let mut all: BTreeMap<_, _> =
            inherited.filter(|(key, _)| !key.starts_with("kueue.x-k8s.io/")).map(cloned).collect();
        all.extend(prefixed(settings, &format!("spark.kubernetes.{role}.label.")));
        all.extend(own.labels.iter().flatten().map(cloned));
        let name = self.application.name.as_str();
        let version = self.resource.spec.spark_version.as_deref();
        let fixed = [
            (labels::APPLICATION_NAME, name),
            (labels::SUBMISSION, &self.submission.id),
            ("sparkoperator.k8s.io/launched-by-spark-operator", "true"),
            ("spark-app-name", name),
            ("spark-app-selector", &self.submission.application_id),
            ("spark-role", &role.to_string()),
        ];
        let fixed = fixed.into_iter().chain(version.map(|version| ("spark-version", version)));
        all.extend(fixed.map(|(key, value)| (key.into(), value.into())));

        let mut annotations: BTreeMap<_, _> =
            prefixed(settings, &format!("spark.kubernetes.{role}.annotation.")).collect();
        annotations.extend(own.annotations.iter().flatten().map(cloned));
        ObjectMeta {
            namespace: self.resource.metadata.namespace.clone(),
            labels: Some(all),
            annotations: Some(annotations).filter(|annotations| !annotations.is_empty()),
            ..Default::default()
        }
    }
}

fn requirements(
    role: Role,
    spec: &RoleSpec,
    size: &PodSize,
) -> Result<ResourceRequirements, Invalid> {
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
    limits
        .extend(spec.gpu.iter().map(|gpu| (gpu.name.clone(), Quantity(gpu.quantity.to_string()))));
    Ok(ResourceRequirements { requests: Some(requests.into()), limits: Some(limits), claims: None })
}

pub(crate) fn references(names: &[String]) -> Option<Vec<LocalObjectReference>> {
    let reference = |name: &String| LocalObjectReference { name: name.clone() };
    (!names.is_empty()).then(|| names.iter().map(reference).collect())
}

fn cloned((key, value): (&String, &String)) -> (String, String) {
    (key.clone(), value.clone())
}
