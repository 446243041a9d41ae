//! What stands behind a `SparkConnect`: an application whose driver is the server, and a Service.

use firesteel_crds::{Application, Engine, Invalid, SparkApplication, SparkConnect, decode, names};
use firesteel_settings::connect::{MAIN_CLASS, PORT, TOKEN_VARIABLE};
use firesteel_settings::known;
use k8s_openapi::api::core::v1::{Service, ServicePort};
use kube::{Resource, ResourceExt};
use serde_json::json;

use crate::installation::{Installation, OPERATOR_PROGRAM};
use crate::labels;

/// The key under which a Secret holds a Spark Connect server's bearer token.
pub const TOKEN_KEY: &str = "token";
const FOLDER: &str = "/var/run/secrets/spark-connect";
/// Where Spark's server listens behind the TLS that it lacks.
const INNER_PORT: u16 = PORT + 1;

/// The objects that run one `SparkConnect`.
pub struct ConnectServer {
    /// The name of the application, its driver pod and the Secret that the operator makes.
    pub name: String,
    /// The application whose driver is the server. It restarts whenever it ends.
    pub application: SparkApplication,
    /// The Service that clients connect to.
    pub service: Service,
    /// Whether the operator must make the Secret, because the manifest lacks a token or a
    /// certificate.
    pub needs_secret: bool,
}

impl ConnectServer {
    /// Builds the objects. Fails if the manifest does not give a valid application or Service.
    pub fn of(connect: &SparkConnect, installation: &Installation) -> Result<Self, Invalid> {
        let (name, security) =
            (names::with_suffix(&connect.name_any(), "server"), &connect.spec.security);
        let mut application = application(connect, &name)?;
        let engine = Application::resolve(&application, &installation.native_images)?.engine;
        let is_secure = security.insecure != Some(true);
        let is_relayed = is_secure && engine == Engine::Jvm;
        let (address, port) =
            if is_relayed { ("127.0.0.1", INNER_PORT) } else { ("0.0.0.0", PORT) };
        let settings = application.spec.spark_conf.get_or_insert_default();
        settings.extend([
            (known::CONNECT_ADDRESS.to_string(), address.into()),
            (known::CONNECT_PORT.to_string(), port.to_string()),
        ]);
        settings.extend(is_secure.then(|| (known::CONNECT_TLS.to_string(), FOLDER.into())));
        if is_secure {
            let [tls, token] = [&security.tls_secret, &security.token_secret]
                .map(|secret| secret.as_deref().unwrap_or(&name));
            secure(&mut application, tls, token, is_relayed.then_some(installation))?;
        }
        Ok(Self {
            service: service(connect, &name)?,
            needs_secret: is_secure
                && (security.tls_secret.is_none() || security.token_secret.is_none()),
            application,
            name,
        })
    }
}

fn application(connect: &SparkConnect, name: &str) -> Result<SparkApplication, Invalid> {
    let (spec, mut labels) = (&connect.spec, connect.labels().clone());
    labels.insert(labels::CONNECT_NAME.into(), connect.name_any());
    let (server, executor) = (&spec.server, &spec.executor);
    let mut allocation = spec.dynamic_allocation.clone();
    if executor.instances == Some(0) {
        allocation.get_or_insert_default().enabled.get_or_insert(true);
    }
    decode(&json!({
        "metadata": {
            "name": name,
            "namespace": connect.namespace(),
            "labels": labels,
            "ownerReferences": Vec::from_iter(connect.controller_owner_ref(&())),
        },
        "spec": {
            "type": "Scala",
            "engine": spec.engine,
            "mainClass": MAIN_CLASS,
            "mainApplicationFile": "spark-internal",
            "sparkVersion": spec.spark_version,
            "image": spec.image,
            "sparkConf": spec.spark_conf,
            "hadoopConf": spec.hadoop_conf,
            "dynamicAllocation": allocation,
            "restartPolicy": {"type": "Always"},
            "driver": {
                "podName": name,
                "cores": server.cores,
                "memory": server.memory,
                "template": server.template,
            },
            "executor": {
                "instances": executor.instances.filter(|count| *count > 0),
                "cores": executor.cores,
                "memory": executor.memory,
                "template": executor.template,
            },
        },
    }))
}

/// With `relay`, a sidecar from that installation's image holds the key.
fn secure(
    application: &mut SparkApplication,
    tls: &str,
    token: &str,
    relay: Option<&Installation>,
) -> Result<(), Invalid> {
    let (spec, mounts) = (&mut application.spec, json!([{"name": "tls", "mountPath": FOLDER}]));
    spec.volumes = decode(&json!([{"name": "tls", "secret": {"secretName": tls}}]))?;
    spec.driver.env_secret_key_refs =
        decode(&json!({TOKEN_VARIABLE: {"name": token, "key": TOKEN_KEY}}))?;
    let Some(installation) = relay else {
        return decode(&mounts).map(|mounts| spec.driver.volume_mounts = mounts);
    };
    let ports = [PORT, INNER_PORT].map(|port| port.to_string());
    spec.image_pull_secrets = Some(installation.image_pull_secrets.clone());
    spec.driver.init_containers = decode(&json!([{
        "name": "tls",
        "restartPolicy": "Always",
        "image": installation.operator_image,
        "command": [OPERATOR_PROGRAM, "relay", FOLDER, ports[0], ports[1]],
        "volumeMounts": mounts,
        "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"memory": "128Mi"}},
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "capabilities": {"drop": ["ALL"]},
            "runAsNonRoot": true,
            "runAsUser": 185,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }]))?;
    Ok(())
}

fn service(connect: &SparkConnect, name: &str) -> Result<Service, Invalid> {
    let written =
        connect.spec.server.service.as_ref().map(|written| written.read("spec.server.service"));
    let (mut service, _): (Service, _) = written.transpose()?.unwrap_or_default();
    let selector =
        [(labels::CONNECT_NAME, connect.name_any()), (labels::ROLE, labels::CONNECT_SERVER.into())];
    let selector = selector.map(|(key, value)| (key.to_owned(), value));
    service.metadata.name.get_or_insert(name.into());
    service.metadata.namespace = connect.namespace();
    service.metadata.owner_references = connect.controller_owner_ref(&()).map(|owner| vec![owner]);
    service.labels_mut().extend(selector.clone());
    let spec = service.spec.get_or_insert_default();
    spec.selector = Some(selector.into());
    let name = Some("spark-connect-server".into());
    spec.ports.get_or_insert(vec![ServicePort { name, port: PORT.into(), ..Default::default() }]);
    Ok(service)
}
