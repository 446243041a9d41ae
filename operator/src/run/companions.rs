//! Makes the objects that go with a driver pod. The pod owns them, so they go when it does.

use anyhow::{anyhow, bail};
use firesteel_pods::labels::APPLICATION_NAME;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, PostParams};
use kube::{Api, ResourceExt};

use super::{Ending, Run};
use crate::alarm::Alarm;
use crate::cluster::{ManagedPod, uid_of};
use crate::events::{Journal, Note};
use crate::phrases;
use crate::refusal::{Refusal, only, unless_gone};

impl Run {
    /// Returns an ending if the API server will never take one. It may be called again.
    pub(super) async fn make_companions(
        &self,
        driver: &ManagedPod,
        journal: &Journal,
        alarm: &mut Alarm,
    ) -> anyhow::Result<Option<Ending>> {
        for object in self.blueprint.companions(Some(&driver.uid)) {
            let object: DynamicObject = serde_json::from_value(object)?;
            let kind = GroupVersionKind::try_from(object.types.clone().unwrap_or_default())?;
            let (client, resource) = (self.leader.client.clone(), ApiResource::from_gvk(&kind));
            let api =
                Api::<DynamicObject>::namespaced_with(client, &self.owner.namespace, &resource);
            let (kind, name) = (kind.kind, object.name_any());
            let refused =
                |reason| Ending::Refused(format!("cannot make the {kind} {name}: {reason}"));
            let refusal = match api.create(&PostParams::default(), &object).await {
                Ok(_) => continue,
                Err(kube::Error::Api(status)) if status.code == 404 && kind == "PodGroup" => {
                    let message =
                        format!("The cluster has no PodGroups in {}", resource.api_version);
                    journal.write(Note::warning("BatchSchedulerMissing", message));
                    continue;
                }
                Err(error) => Refusal::from(error),
            };
            match refusal {
                // Their names are this submission's own, and the operator may not read Secrets.
                Refusal::NameTaken(_) if kind == "Secret" || kind == "PodGroup" => {}
                Refusal::NameTaken(reason) => {
                    let other = api.get(&name).await?;
                    if other.labels().get(APPLICATION_NAME) != Some(&self.name) {
                        return Ok(Some(refused(reason)));
                    }
                    if !other.owner_references().iter().any(|owner| owner.uid == driver.uid) {
                        unless_gone(api.delete(&name, &only(&uid_of(&other))).await.map(drop))?;
                        bail!("an earlier run has left the {kind} {name}");
                    }
                }
                Refusal::Lasting(reason) => return Ok(Some(refused(reason))),
                Refusal::Passing(reason)
                    if phrases::exceeds_quota(&reason)
                        && alarm.has_passed(self.policy.start_timeout, driver.since) =>
                {
                    return Ok(Some(refused(reason)));
                }
                Refusal::Passing(reason) => return Err(anyhow!(reason)),
            }
        }
        Ok(None)
    }
}
