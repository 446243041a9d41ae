//! Stamps out the pods of one submission: their names, owners and nodes.

use std::collections::BTreeMap;

use firesteel_crds::{Application, DriverInfo, Engine, Invalid, Role, SparkApplication};
use firesteel_settings::Settings;
use k8s_openapi::api::core::v1::{
    Container, NodeSelectorRequirement, NodeSelectorTerm, Pod, PodSpec, PreferredSchedulingTerm,
    ResourceRequirements,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};

use crate::installation::{Installation, OPERATOR_PROGRAM};
use crate::labels::{self, Purpose};
use crate::native::INSTALLER;
use crate::resources::{CPU, Resources};
use crate::security;
use crate::template::{Inputs, Template, references};

/// The ids of one run of an application.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Submission {
    /// The status's `submissionID`, which is never used again.
    pub id: String,
    /// The run's `spark.app.id`.
    pub application_id: String,
}

/// All that is needed to make one submission's pods and the objects that go with them.
#[derive(Debug, Clone)]
pub struct Blueprint {
    driver: Template,
    executor: Template,
    name: String,
    driver_name: String,
    executor_prefix: String,
    slots: u32,
    /// The application. One that is not stored has no uid and owns nothing.
    owner: Option<OwnerReference>,
    installation: Installation,
    companions: Vec<Value>,
    /// The application's settings, with those that depend on the submission.
    pub settings: Settings,
    /// What the status says once the driver and its companions exist.
    pub driver_info: DriverInfo,
    /// A batch scheduler or Kueue decides when it starts, so offers do not.
    pub is_queued_elsewhere: bool,
}

impl Blueprint {
    /// `application` is what `resource` resolves to. Fails if the manifest describes a pod that
    /// cannot be made, such as one that mounts an unknown volume.
    pub fn new(
        resource: &SparkApplication,
        application: &Application,
        installation: &Installation,
        submission: &Submission,
    ) -> Result<Self, Invalid> {
        let inputs = Inputs { resource, application, installation, submission };
        let (name, mut settings) = (&application.name, application.settings.clone());
        let (mut driver, mut executor) =
            (inputs.template(Role::Driver)?, inputs.template(Role::Executor)?);
        let mut companions = inputs.companions()?;
        companions.objects.extend(inputs.gang([&mut driver, &mut executor]));
        settings.set("spark.app.id", &submission.application_id);
        if let Some(path) = companions.ui_path {
            settings.extend([("spark.ui.proxyBase", &*path), ("spark.ui.proxyRedirectUri", "/")]);
        }
        let driver_name = settings.get("spark.kubernetes.driver.pod.name");
        let driver_name = driver_name.map_or_else(|| format!("{name}-driver"), str::to_owned);
        let mut blueprint = Self {
            driver,
            executor,
            name: name.clone(),
            executor_prefix: settings
                .get("spark.kubernetes.executor.podNamePrefix")
                .unwrap_or(name)
                .into(),
            slots: application.slots,
            owner: resource.owner_ref(&()),
            installation: installation.clone(),
            companions: companions.objects,
            driver_info: DriverInfo { pod_name: Some(driver_name.clone()), ..companions.info },
            is_queued_elsewhere: inputs.batch_scheduler().is_some()
                || resource.labels().contains_key(&format!("{}queue-name", labels::KUEUE)),
            driver_name,
            settings,
        };
        if application.engine == Engine::Jvm {
            let (driver, executor) = (blueprint.driver(None), blueprint.template_for_spark());
            let secret = json!({
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": {"name": inputs.files_name()},
                "immutable": true,
                "stringData": inputs.files(&blueprint.settings, &driver, &executor)?,
            });
            // The driver's pod waits for it.
            blueprint.companions.insert(0, secret);
        }
        Ok(blueprint)
    }

    /// The objects that the driver pod, given by its uid, owns. None is a pod.
    pub fn companions(&self, driver_uid: Option<&str>) -> impl Iterator<Item = Value> {
        let owners = driver_uid.and_then(|uid| self.owners(Some(uid))?.into_iter().next());
        self.companions.iter().cloned().map(move |mut object| {
            let metadata = &mut object["metadata"];
            metadata["namespace"] = json!(self.driver.metadata.namespace);
            metadata["labels"][labels::APPLICATION_NAME] = json!(self.name);
            metadata["ownerReferences"] = json!(owners.as_slice());
            object
        })
    }

    /// Spark adds a name, an id and the driver as the controller.
    fn template_for_spark(&self) -> Pod {
        let mut pod = self.executor.clone();
        pod.label(labels::PURPOSE, Purpose::Executor.label());
        pod.metadata.owner_references = self.owner.clone().map(|owner| vec![owner]);
        Pod { metadata: pod.metadata, spec: Some(pod.spec), status: None }
    }

    /// The driver's pod. It prefers `node`, the one whose offer was taken.
    pub fn driver(&self, node: Option<&str>) -> Pod {
        let mut pod = self.driver.clone();
        pod.metadata.owner_references = self.owners(None);
        prefer_node(&mut pod, node);
        finish(pod, self.driver_name.clone(), Purpose::Driver)
    }

    /// An executor's pod, which prefers `node`. The driver pod, given by its uid, controls it.
    pub fn executor(&self, id: u32, driver_uid: Option<&str>, node: Option<&str>) -> Pod {
        let mut pod = self.numbered_executor(id, driver_uid);
        prefer_node(&mut pod, node);
        finish(pod, format!("{}-exec-{id}", self.executor_prefix), Purpose::Executor)
    }

    /// An executor with one slot and that slot's share of the CPUs, which runs on `node` or nowhere.
    /// It keeps the whole memory, because a task may need all of a broadcast table.
    pub fn speculation(&self, id: u32, driver_uid: Option<&str>, node: Option<&str>) -> Pod {
        let mut pod = self.numbered_executor(id, driver_uid);
        let installer = pod
            .spec
            .init_containers
            .iter_mut()
            .flatten()
            .filter(|container| container.name == INSTALLER);
        let resized = pod.spec.containers.iter_mut().take(1).chain(installer);
        let needs = resized.filter_map(|container| container.resources.as_mut());
        for request in needs.filter_map(|needs| needs.requests.as_mut()?.get_mut(CPU)) {
            let whole = Resources::parse(&request.0).unwrap_or(0).unsigned_abs();
            request.0 = format!("{}m", whole.div_ceil(self.slots.into()));
        }
        if let Some(node) = node {
            require_node(&mut pod, node);
        }
        finish(pod, format!("{}-spec-{id}", self.name), Purpose::Speculation)
    }

    /// A pod of the role's size and placement that does nothing and gives way to any other.
    ///
    /// It has none of the role's labels, so that nothing mistakes it for a driver or an executor.
    pub fn placeholder(&self, role: Role) -> Option<Pod> {
        let model = if role == Role::Driver { &self.driver } else { &self.executor };
        let container = Container {
            name: "placeholder".into(),
            image: Some(self.installation.operator_image.clone()),
            command: Some(vec![OPERATOR_PROGRAM.into(), "placeholder".into()]),
            resources: Some(ResourceRequirements {
                requests: Some(Resources::requested_by(&model.spec).quantities()),
                limits: Some(Resources::limits_of(&model.spec).quantities()),
                claims: None,
            }),
            ..Default::default()
        };
        let mut spec = PodSpec {
            containers: vec![container],
            priority_class_name: Some(self.installation.placeholder_priority_class.clone()?),
            termination_grace_period_seconds: Some(0),
            automount_service_account_token: Some(false),
            image_pull_secrets: references(&self.installation.image_pull_secrets),
            node_selector: model.spec.node_selector.clone(),
            affinity: model.spec.affinity.clone(),
            tolerations: model.spec.tolerations.clone(),
            ..Default::default()
        };
        security::restrict(&mut spec);
        let metadata = ObjectMeta {
            generate_name: Some(format!("{}-hold-", self.name)),
            namespace: model.metadata.namespace.clone(),
            labels: Some(BTreeMap::from([
                (labels::PURPOSE.into(), Purpose::Placeholder.label().into()),
                (labels::STANDS_FOR.into(), role.to_string()),
            ])),
            owner_references: self.owners(None),
            ..Default::default()
        };
        Some(Pod { metadata, spec: Some(spec), status: None })
    }

    fn numbered_executor(&self, id: u32, driver_uid: Option<&str>) -> Template {
        let mut pod = self.executor.clone();
        pod.label(labels::EXECUTOR_ID, id.to_string());
        pod.fill_in("{{EXECUTOR_ID}}", &id.to_string());
        pod.metadata.owner_references = self.owners(driver_uid);
        pod
    }

    fn owners(&self, driver_uid: Option<&str>) -> Option<Vec<OwnerReference>> {
        let driver = driver_uid.map(|uid| OwnerReference {
            api_version: Pod::api_version(&()).into(),
            kind: Pod::kind(&()).into(),
            name: self.driver_name.clone(),
            uid: uid.into(),
            ..Default::default()
        });
        let mut owners: Vec<_> = driver.into_iter().chain(self.owner.clone()).collect();
        owners.first_mut()?.controller = Some(true);
        Some(owners)
    }
}

fn finish(mut pod: Template, name: String, purpose: Purpose) -> Pod {
    pod.metadata.name = Some(name);
    pod.label(labels::PURPOSE, purpose.label());
    Pod { metadata: pod.metadata, spec: Some(pod.spec), status: None }
}

/// Only a preference: kube-scheduler still binds, and may know better.
fn prefer_node(pod: &mut Template, node: Option<&str>) {
    let Some(node) = node else { return };
    let preference = NodeSelectorTerm {
        match_fields: Some(vec![take_offer(pod, node)]),
        match_expressions: None,
    };
    let affinity = pod.spec.affinity.get_or_insert_default().node_affinity.get_or_insert_default();
    let preferences =
        affinity.preferred_during_scheduling_ignored_during_execution.get_or_insert_default();
    preferences.push(PreferredSchedulingTerm { weight: 100, preference });
}

fn require_node(pod: &mut Template, node: &str) {
    let is_node = take_offer(pod, node);
    let affinity = pod.spec.affinity.get_or_insert_default().node_affinity.get_or_insert_default();
    let required =
        affinity.required_during_scheduling_ignored_during_execution.get_or_insert_default();
    if required.node_selector_terms.is_empty() {
        required.node_selector_terms.push(NodeSelectorTerm::default());
    }
    for alternative in &mut required.node_selector_terms {
        alternative.match_fields.get_or_insert_default().push(is_node.clone());
    }
}

/// Notes the node on the pod, and gives the requirement that only this node meets.
fn take_offer(pod: &mut Template, node: &str) -> NodeSelectorRequirement {
    pod.annotate(labels::OFFERED_NODE, node);
    NodeSelectorRequirement {
        key: "metadata.name".into(),
        operator: "In".into(),
        values: Some(vec![node.into()]),
    }
}
