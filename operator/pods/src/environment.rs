//! The environment of a pod's main container: the manifest's variables, then those that start it.

use firesteel_crds::{Application, Role, RoleSpec, SecretType};
use firesteel_settings::{Settings, env};
use k8s_openapi::api::core::v1::{EnvVar, EnvVarSource, ObjectFieldSelector, SecretKeySelector};

use crate::installation::Installation;
use crate::volumes::{TOKEN_FILE, TOKEN_FOLDER, Volumes};

/// Where the kubelet looks by default.
const TERMINATION_LOG: &str = "/dev/termination-log";

pub(crate) fn of_manifest(role: Role, spec: &RoleSpec, settings: &Settings) -> Vec<EnvVar> {
    let prefix = match role {
        Role::Driver => "spark.kubernetes.driverEnv.",
        Role::Executor => "spark.executorEnv.",
    };
    let mut all: Vec<_> =
        prefixed(settings, prefix).map(|(name, value)| plain(&name, value)).collect();
    all.extend(spec.env_vars.iter().flatten().map(|(name, value)| plain(name, value)));
    for (name, secret) in spec.env_secret_key_refs.iter().flatten() {
        let key = SecretKeySelector {
            name: secret.name.clone(),
            key: secret.key.clone(),
            optional: None,
        };
        all.push(sourced(name, EnvVarSource { secret_key_ref: Some(key), ..Default::default() }));
    }
    for secret in spec.secrets.iter().flatten() {
        let (name, file) = match secret.secret_type {
            SecretType::Generic => continue,
            SecretType::GcpServiceAccount => ("GOOGLE_APPLICATION_CREDENTIALS", "key.json"),
            SecretType::HadoopDelegationToken => ("HADOOP_TOKEN_FILE_LOCATION", "hadoop.token"),
        };
        all.push(plain(name, format!("{}/{file}", secret.path)));
    }
    all.extend(spec.env.iter().flatten().cloned());
    all
}

pub(crate) fn for_joining(
    role: Role,
    application: &Application,
    installation: &Installation,
    volumes: &Volumes,
) -> Vec<EnvVar> {
    let pod_ip = ObjectFieldSelector { field_path: "status.podIP".into(), api_version: None };
    let mut all = vec![
        plain(env::OPERATOR, &installation.scheduler_address),
        plain(env::AUTHORITY, &installation.authority),
        plain(env::TOKEN_FILE, format!("{TOKEN_FOLDER}/{TOKEN_FILE}")),
        sourced(env::ADDRESS, EnvVarSource { field_ref: Some(pod_ip), ..Default::default() }),
        plain(env::MEMORY, application.size(role).memory_limit()),
        plain(env::TERMINATION_LOG, TERMINATION_LOG),
    ];
    if role == Role::Executor {
        all.push(plain(env::LOCAL_DIRS, volumes.local_dirs().join(",")));
    }
    all
}

/// The settings under `prefix`, named without it.
pub(crate) fn prefixed(
    settings: &Settings,
    prefix: &str,
) -> impl Iterator<Item = (String, String)> {
    settings
        .iter()
        .filter_map(move |(key, value)| Some((key.strip_prefix(prefix)?.into(), value.into())))
}

fn plain(name: &str, value: impl ToString) -> EnvVar {
    EnvVar { name: name.into(), value: Some(value.to_string()), value_from: None }
}

fn sourced(name: &str, source: EnvVarSource) -> EnvVar {
    EnvVar { name: name.into(), value: None, value_from: Some(source) }
}
