//! The parts of a manifest that describe objects beside its pods.

use std::collections::BTreeMap;

use k8s_openapi::api::networking::v1::IngressTLS;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A Service, and perhaps an Ingress, for one of the driver's ports.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Exposure {
    /// The Service's port.
    pub service_port: Option<i32>,
    /// That port's name.
    pub service_port_name: Option<String>,
    /// The default is ClusterIP.
    pub service_type: Option<String>,
    /// For the Service.
    pub service_labels: Option<BTreeMap<String, String>>,
    /// For the Service.
    pub service_annotations: Option<BTreeMap<String, String>>,
    /// A host and perhaps a path, in which {{$appName}}, {{$appNamespace}} and {{$appId}} expand.
    #[serde(rename = "ingressURLFormat")]
    pub ingress_url_format: Option<String>,
    /// For the Ingress.
    pub ingress_annotations: Option<BTreeMap<String, String>>,
    /// The Ingress's hosts and certificates.
    #[serde(rename = "ingressTLS")]
    pub ingress_tls: Option<Vec<IngressTLS>>,
}

/// How a batch scheduler queues the application.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BatchSchedulerOptions {
    /// The batch scheduler's queue.
    pub queue: Option<String>,
    /// The priority class of the PodGroup.
    pub priority_class_name: Option<String>,
    /// What the gang needs in order to start. The default is the driver and the first executors.
    pub resources: Option<BTreeMap<String, Quantity>>,
}

/// How an application on the JVM exposes its metrics.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Monitoring {
    /// Whether a JVM driver runs the JMX exporter.
    pub expose_driver_metrics: Option<bool>,
    /// Whether JVM executors run the JMX exporter.
    pub expose_executor_metrics: Option<bool>,
    /// The text of Spark's metrics.properties.
    pub metrics_properties: Option<String>,
    /// The path of that file in the image.
    pub metrics_properties_file: Option<String>,
    /// The JMX exporter's jar, port and configuration.
    pub prometheus: Option<JmxExporter>,
}

/// The Java agent that serves a JVM's metrics to Prometheus.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JmxExporter {
    /// The path of the agent's jar in the image.
    pub jmx_exporter_jar: String,
    /// The port that it listens on. The default is 8090.
    pub port: Option<i32>,
    /// That port's name. The default is jmx-exporter.
    pub port_name: Option<String>,
    /// The path of its configuration in the image. It wins over configuration.
    pub config_file: Option<String>,
    /// The text of its configuration.
    pub configuration: Option<String>,
}
