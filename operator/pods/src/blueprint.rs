//! Stamps out the pods of one submission: their names, owners and nodes.

use std::collections::BTreeMap;

use firesteel_crds::{Application, Invalid, Role, SparkApplication};
use k8s_openapi::api::core::v1::{
    Container, NodeSelectorRequirement, NodeSelectorTerm, Pod, PodSpec, PreferredSchedulingTerm,
    ResourceRequirements,
};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use kube::Resource;

use crate::installation::Installation;
use crate::labels::{self, Purpose};
use crate::resources::{CPU, PODS, Resources};
use crate::security;
use crate::template::{Inputs, Template, references};

/// The ids of one run of an application.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Submission {
    pub id: String,
    pub application_id: String,
}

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
}

impl Blueprint {
    pub fn new(
        resource: &SparkApplication,
        application: &Application,
        installation: &Installation,
        submission: &Submission,
    ) -> Result<Self, Invalid> {
        let inputs = Inputs { resource, application, installation, submission };
        let (name, settings) = (&application.name, &application.settings);
        let driver_name = settings.get("spark.kubernetes.driver.pod.name");
        Ok(Self {
            driver: inputs.template(Role::Driver)?,
            executor: inputs.template(Role::Executor)?,
            name: name.clone(),
            driver_name: driver_name.map_or_else(|| format!("{name}-driver"), str::to_owned),
            executor_prefix: settings
                .get("spark.kubernetes.executor.podNamePrefix")
                .unwrap_or(name)
                .into(),
            slots: application.slots,
            owner: resource.owner_ref(&()),
            installation: installation.clone(),
        })
    }

    /// `node`, here and below, is the one whose offer was taken.
    pub fn driver(&self, node: Option<&str>) -> Pod {
        let mut pod = self.driver.clone();
        pod.metadata.owner_references = self.owners(None);
        prefer_node(&mut pod, node);
        finish(pod, self.driver_name.clone(), Purpose::Driver)
    }

    /// The driver pod, given by its uid, controls the executors.
    pub fn executor(&self, id: u32, driver_uid: Option<&str>, node: Option<&str>) -> Pod {
        let mut pod = self.numbered_executor(id, driver_uid);
        prefer_node(&mut pod, node);
        finish(pod, format!("{}-exec-{id}", self.executor_prefix), Purpose::Executor)
    }

    /// An executor with one slot and that slot's share of the CPUs, which runs on `node` or nowhere.
    /// It keeps the whole memory, because a task may need all of a broadcast table.
    pub fn speculation(&self, id: u32, driver_uid: Option<&str>, node: Option<&str>) -> Pod {
        let mut pod = self.numbered_executor(id, driver_uid);
        let needs = pod.spec.containers.iter_mut().filter_map(|main| main.resources.as_mut());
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
        let quantities = |amounts: Resources| {
            let amounts = amounts.iter().filter(|(name, _)| *name != PODS);
            Some(
                amounts
                    .map(|(name, amount)| (name.into(), Quantity(format!("{amount}m"))))
                    .collect(),
            )
        };
        let container = Container {
            name: "placeholder".into(),
            image: Some(self.installation.operator_image.clone()),
            command: Some(vec!["/usr/local/bin/firesteel-operator".into(), "placeholder".into()]),
            resources: Some(ResourceRequirements {
                requests: quantities(Resources::requested_by(&model.spec)),
                limits: quantities(Resources::limits_of(&model.spec)),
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
        pod.metadata
            .labels
            .get_or_insert_default()
            .insert(labels::EXECUTOR_ID.into(), id.to_string());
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

fn finish(Template { mut metadata, spec }: Template, name: String, purpose: Purpose) -> Pod {
    metadata.name = Some(name);
    metadata.labels.get_or_insert_default().insert(labels::PURPOSE.into(), purpose.label().into());
    Pod { metadata, spec: Some(spec), status: None }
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
    pod.metadata
        .annotations
        .get_or_insert_default()
        .insert(labels::OFFERED_NODE.into(), node.into());
    NodeSelectorRequirement {
        key: "metadata.name".into(),
        operator: "In".into(),
        values: Some(vec![node.into()]),
    }
}
