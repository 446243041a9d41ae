//! Installs this release's CustomResourceDefinitions, for the chart's hook.

use anyhow::Context;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{Patch, PatchParams};
use kube::{Api, Client};

/// Applies the definitions, over Kubeflow's too. Stored objects stay as they are.
pub async fn apply(client: Client) -> anyhow::Result<()> {
    let api = Api::<CustomResourceDefinition>::all(client);
    let ours = PatchParams::apply(crate::FIELD_MANAGER).force();
    for definition in firesteel_crds::definitions() {
        let name = definition["metadata"]["name"].as_str().unwrap_or_default();
        let applied = api.patch(name, &ours, &Patch::Apply(&definition)).await;
        applied.with_context(|| format!("cannot apply {name}"))?;
        println!("applied {name}");
    }
    Ok(())
}
