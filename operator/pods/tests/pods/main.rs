//! The pods and the other objects that manifests give.
#![allow(clippy::unwrap_used)]

mod companions;
mod jvm;
mod native;
mod shaping;

use firesteel_crds::{Application, Invalid, Manifest, read_manifests};
use firesteel_pods::{Blueprint, Installation, Submission};
use serde_json::{Value, json};

fn try_blueprint(kind: &str, fields: &str) -> Result<Blueprint, Invalid> {
    let text = format!(
        "apiVersion: sparkoperator.k8s.io/v1beta2\nkind: SparkApplication\n\
         metadata: {{name: report, namespace: team, uid: app-uid, \
           labels: {{tier: low, owner: ana, kueue.x-k8s.io/queue-name: q}}}}\n\
         spec: {{type: {kind}, mainApplicationSource: SELECT 1, {fields}}}"
    );
    let Manifest::Application(resource) = read_manifests(&text).unwrap().remove(0).1? else {
        unreachable!()
    };
    let submission = Submission { id: "run-1".into(), application_id: "spark-1".into() };
    let application = Application::resolve(&resource, &Default::default())?;
    Blueprint::new(&resource, &application, &Installation::default(), &submission)
}

fn blueprint(fields: &str) -> Blueprint {
    try_blueprint("SQL", fields).unwrap()
}

fn executor(fields: &str) -> Value {
    json!(blueprint(fields).executor(7, Some("driver-uid"), None))
}

fn variable<'a>(pod: &'a Value, name: &str) -> &'a Value {
    let env = pod["spec"]["containers"][0]["env"].as_array().unwrap();
    &env.iter().rfind(|variable| variable["name"] == name).unwrap()["value"]
}

/// The last of that kind.
fn companion(blueprint: &Blueprint, kind: &str) -> Value {
    blueprint.companions(Some("driver-uid")).filter(|object| object["kind"] == kind).last().unwrap()
}
