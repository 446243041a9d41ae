//! What pods need to know about the operator that starts them.

use firesteel_crds::{Exposure, NativeImages};

pub(crate) const OPERATOR_PROGRAM: &str = "/usr/local/bin/firesteel-operator";

/// The operator's options that shape pods, as the chart sets them.
#[derive(Debug, Clone, PartialEq)]
pub struct Installation {
    /// The image of SQL applications that name none.
    pub image: String,
    /// The image of Python applications that name none.
    pub python_image: String,
    /// The pull policy of those two images, and of no other.
    pub image_pull_policy: Option<String>,
    /// The Secrets for pulling those images and the operator's.
    pub image_pull_secrets: Vec<String>,
    /// `host:port` of the scheduler's headless Service.
    pub scheduler_address: String,
    /// The authority's certificate, as PEM.
    pub authority: String,
    /// The image that placeholder pods run.
    pub operator_image: String,
    /// The priority class of placeholder pods. Without one there are none.
    pub placeholder_priority_class: Option<String>,
    /// The images whose Python applications run on Firesteel by default.
    pub native_images: NativeImages,
    /// The batch scheduler of applications that name none.
    pub batch_scheduler: Option<String>,
    /// Whether every JVM application gets a Service for its web UI.
    pub ui_service: bool,
    /// The Ingress of a web UI that has a Service, where the manifest is silent.
    pub ingress: Exposure,
    /// The `ingressClassName` of every Ingress.
    pub ingress_class: Option<String>,
}

/// An installation of the chart with its default values, less the authority that it would make.
impl Default for Installation {
    fn default() -> Self {
        const VERSION: &str = env!("CARGO_PKG_VERSION");
        Self {
            image: format!("firesteel:{VERSION}"),
            python_image: format!("firesteel-python:{VERSION}"),
            image_pull_policy: None,
            image_pull_secrets: Vec::new(),
            scheduler_address: "firesteel-scheduler.firesteel.svc:7077".into(),
            authority: String::new(),
            operator_image: format!("firesteel-operator:{VERSION}"),
            placeholder_priority_class: Some("firesteel-placeholder".into()),
            native_images: NativeImages::default(),
            batch_scheduler: None,
            ui_service: true,
            ingress: Exposure::default(),
            ingress_class: None,
        }
    }
}
