//! The command line, which the chart fills in.

use clap::{Args, Parser};
use firesteel_pods::Installation;

/// Runs SparkApplications on Kubernetes. Install it with its Helm chart.
#[derive(Parser)]
#[command(version)]
pub enum Command {
    /// Runs the operator.
    Run(Box<Options>),
    /// Does nothing until it is stopped. Placeholder pods run this.
    Placeholder,
}

#[derive(Args)]
pub struct Options {
    /// The name of the operator's Lease and of its Secret, both in its own namespace.
    #[arg(long)]
    pub name: String,
    /// This replica's name in the Lease.
    #[arg(long, env = "POD_NAME")]
    pub replica: String,
    /// A namespace whose applications are run. Without any, all are.
    #[arg(long = "namespace")]
    pub namespaces: Vec<String>,
    /// Start pods only when a node has room. Needs the right to read all Nodes and Pods.
    #[arg(long)]
    pub offers: bool,
    /// The priority class of placeholder pods. Without it there are none.
    #[arg(long)]
    placeholder_priority_class: Option<String>,
    /// The image of SQL applications that name none.
    #[arg(long)]
    image: String,
    /// The image of Python applications that name none.
    #[arg(long)]
    python_image: String,
    #[arg(long)]
    image_pull_policy: Option<String>,
    #[arg(long = "image-pull-secret")]
    image_pull_secrets: Vec<String>,
    /// This program's image.
    #[arg(long)]
    operator_image: String,
    /// The name by which pods find every replica.
    #[arg(long)]
    scheduler_host: String,
    #[arg(long, default_value_t = 7077)]
    pub scheduler_port: u16,
    /// For /healthz, /readyz and /metrics.
    #[arg(long, default_value_t = 8080)]
    pub http_port: u16,
    #[arg(long, default_value = "info")]
    pub log_level: String,
}

impl Options {
    /// `authority` is a certificate, as PEM.
    pub fn installation(&self, authority: &str) -> Installation {
        Installation {
            image: self.image.clone(),
            python_image: self.python_image.clone(),
            image_pull_policy: self.image_pull_policy.clone(),
            image_pull_secrets: self.image_pull_secrets.clone(),
            scheduler_address: format!("{}:{}", self.scheduler_host, self.scheduler_port),
            authority: authority.to_owned(),
            operator_image: self.operator_image.clone(),
            placeholder_priority_class: self.placeholder_priority_class.clone(),
        }
    }
}
