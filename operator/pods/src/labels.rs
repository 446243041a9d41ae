//! The labels and annotations by which pods are found again.

use std::collections::BTreeMap;

use firesteel_crds::Role;

/// Holds the name of the SparkApplication that the object belongs to.
pub const APPLICATION_NAME: &str = "sparkoperator.k8s.io/app-name";
/// Holds the id of the submission that the pod belongs to.
pub const SUBMISSION: &str = "sparkoperator.k8s.io/submission-id";
/// Every driver and executor has it, whether we or Kubeflow's operator made the pod.
pub const LAUNCHED: &str = "sparkoperator.k8s.io/launched-by-spark-operator";
/// Holds the name of the SparkConnect that the object belongs to.
pub const CONNECT_NAME: &str = "sparkoperator.k8s.io/connect-name";
/// Holds a [`Role`], or [`CONNECT_SERVER`].
pub const ROLE: &str = "spark-role";
/// The value of [`ROLE`] on a driver that is a Spark Connect server.
pub const CONNECT_SERVER: &str = "connect-server";
/// The prefix of Kueue's labels.
pub const KUEUE: &str = "kueue.x-k8s.io/";
/// Holds an executor's id.
pub const EXECUTOR_ID: &str = "spark-exec-id";
/// Holds a [`Purpose`]. Every pod that Firesteel makes has it.
pub const PURPOSE: &str = "firesteel-role";
/// An annotation: the node whose offer was taken for the pod.
pub const OFFERED_NODE: &str = "firesteel-offered-node";
/// On a placeholder, the [`Role`] of the pod that it stands for.
pub const STANDS_FOR: &str = "firesteel-stands-for";

/// What one of an application's pods is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// Runs the program.
    Driver,
    /// Runs tasks.
    Executor,
    /// A one-slot executor for the copy of a straggling task.
    Speculation,
    /// Shows node autoscalers a pod that no node has room for.
    Placeholder,
}

impl Purpose {
    /// Every purpose.
    pub const ALL: [Self; 4] = [Self::Driver, Self::Executor, Self::Speculation, Self::Placeholder];

    /// The purpose of a pod with these labels, if Firesteel or Kubeflow's operator made it.
    pub fn of(labels: &BTreeMap<String, String>) -> Option<Self> {
        let label = labels.get(PURPOSE).or(labels.get(LAUNCHED).and(labels.get(ROLE)))?;
        Self::ALL.into_iter().find(|purpose| purpose.label() == label)
    }

    /// The value of the label [`PURPOSE`].
    pub fn label(self) -> &'static str {
        match self {
            Self::Driver => "driver",
            Self::Executor => "executor",
            Self::Speculation => "speculation",
            Self::Placeholder => "placeholder",
        }
    }

    /// The part that the pod plays in its application, if any.
    pub fn role(self) -> Option<Role> {
        match self {
            Self::Driver => Some(Role::Driver),
            Self::Executor | Self::Speculation => Some(Role::Executor),
            Self::Placeholder => None,
        }
    }
}
