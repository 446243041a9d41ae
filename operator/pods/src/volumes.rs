//! A pod's volumes: those of the manifest's fields and settings, and scratch space.

use std::collections::BTreeMap;

use firesteel_crds::{Invalid, Role};
use firesteel_settings::known;
use k8s_openapi::api::core::v1::{
    ConfigMapVolumeSource, EmptyDirVolumeSource, SecretVolumeSource, Volume, VolumeMount,
};
use serde_json::json;

use crate::template::{Inputs, Template};

const LOCAL_DIR_PREFIX: &str = "spark-local-dir-";
const DEFAULT_LOCAL_DIR: &str = "/var/data/firesteel";

impl Inputs<'_> {
    pub fn mount_volumes(&self, role: Role, pod: &mut Template) -> Result<(), Invalid> {
        let role_spec = self.resource.spec.role(role);
        let mounts = role_spec.volume_mounts.iter().flatten().cloned();
        pod.main().volume_mounts.get_or_insert_default().extend(mounts);
        self.mount_by_settings(role, pod)?;
        self.add_mounted(role, pod)?;
        for map in role_spec.config_maps.iter().flatten() {
            pod.mount_config_map(&map.name, &map.path);
        }
        let listed = role_spec
            .secrets
            .iter()
            .flatten()
            .map(|secret| (secret.name.clone(), secret.path.clone()));
        let prefix = format!("spark.kubernetes.{role}.secrets.");
        listed
            .chain(self.shaping(role, &prefix))
            .for_each(|(name, path)| pod.mount_secret(&name, &path));
        Ok(())
    }

    /// Gives the folders for shuffle and spill files, which it adds unless the manifest has some.
    pub fn mount_local_dirs(&self, pod: &mut Template) -> String {
        let settings = &self.application.settings;
        let paths = |pod: &mut Template| {
            let mounts = pod.main().volume_mounts.iter().flatten();
            let local = mounts.filter(|mount| mount.name.starts_with(LOCAL_DIR_PREFIX));
            local.map(|mount| mount.mount_path.as_str()).collect::<Vec<_>>().join(",")
        };
        if paths(pod).is_empty() {
            let in_memory = settings.value(known::LOCAL_DIRS_IN_MEMORY) == Ok(true);
            for path in settings.text(known::LOCAL_DIRS).unwrap_or(DEFAULT_LOCAL_DIR).split(',') {
                let medium = in_memory.then(|| "Memory".into());
                pod.mount(LOCAL_DIR_PREFIX, path.trim()).empty_dir =
                    Some(EmptyDirVolumeSource { medium, size_limit: None });
            }
        }
        paths(pod)
    }

    /// Of `spec.volumes`, a pod gets only those that one of its containers mounts.
    fn add_mounted(&self, role: Role, pod: &mut Template) -> Result<(), Invalid> {
        let containers =
            pod.spec.containers.iter().chain(pod.spec.init_containers.iter().flatten());
        let present = pod.spec.volumes.get_or_insert_default();
        for mount in containers.flat_map(|container| container.volume_mounts.iter().flatten()) {
            let is_mounted = |volume: &&Volume| volume.name == mount.name;
            if present.iter().any(|volume| is_mounted(&volume)) {
                continue;
            }
            let Some(volume) = self.resource.spec.volumes.iter().flatten().find(is_mounted) else {
                let reason = format!("mounts {}, which is not in spec.volumes", mount.name);
                return Err(Invalid::field(format!("spec.{role}"), reason));
            };
            present.push(volume.clone());
        }
        Ok(())
    }

    /// `spark.kubernetes.ROLE.volumes.KIND.NAME.mount.*` and `.options.*`.
    fn mount_by_settings(&self, role: Role, pod: &mut Template) -> Result<(), Invalid> {
        let prefix = format!("spark.kubernetes.{role}.volumes.");
        let mut described: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
        for (key, value) in self.shaping(role, &prefix) {
            let mut words = key.splitn(3, '.').map(str::to_owned);
            let [kind, name, part] = [(); 3].map(|()| words.next().unwrap_or_default());
            described.entry((kind, name)).or_default().insert(part, value);
        }
        for ((kind, name), parts) in described {
            let (mount, volume) = described_volume(&kind, &name, &parts)
                .map_err(|reason| Invalid::field(format!("{prefix}{kind}.{name}"), reason))?;
            pod.main().volume_mounts.get_or_insert_default().push(mount);
            pod.spec.volumes.get_or_insert_default().push(volume);
        }
        Ok(())
    }
}

fn described_volume(
    kind: &str,
    name: &str,
    parts: &BTreeMap<String, String>,
) -> Result<(VolumeMount, Volume), String> {
    let needed = |part: &str| parts.get(part).ok_or_else(|| format!("{part} is not set"));
    let (kind, source) = match kind {
        "hostPath" => {
            (kind, json!({"path": needed("options.path")?, "type": parts.get("options.type")}))
        }
        "nfs" => {
            (kind, json!({"path": needed("options.path")?, "server": needed("options.server")?}))
        }
        "emptyDir" => {
            let (medium, limit) = (parts.get("options.medium"), parts.get("options.sizeLimit"));
            (kind, json!({"medium": medium, "sizeLimit": limit}))
        }
        "persistentVolumeClaim" if needed("options.claimName")? == "OnDemand" => {
            let claim = json!({
                "accessModes": ["ReadWriteOnce"],
                "storageClassName": needed("options.storageClass")?,
                "resources": {"requests": {"storage": needed("options.sizeLimit")?}},
            });
            ("ephemeral", json!({"volumeClaimTemplate": {"spec": claim}}))
        }
        "persistentVolumeClaim" => (kind, json!({"claimName": needed("options.claimName")?})),
        _ => return Err("expected hostPath, emptyDir, nfs or persistentVolumeClaim".into()),
    };
    let mount = VolumeMount {
        name: name.into(),
        mount_path: needed("mount.path")?.clone(),
        read_only: parts.get("mount.readOnly").map(|flag| flag.eq_ignore_ascii_case("true")),
        sub_path: parts.get("mount.subPath").cloned(),
        sub_path_expr: parts.get("mount.subPathExpr").cloned(),
        ..Default::default()
    };
    let volume = serde_json::from_value(json!({"name": name, kind: source}));
    Ok((mount, volume.map_err(|error| error.to_string())?))
}

impl Template {
    /// Mounts a new volume in the main container. The caller sets its source.
    pub fn mount(&mut self, prefix: &str, path: &str) -> &mut Volume {
        let index = self.spec.volumes.as_ref().map_or(0, Vec::len);
        let name = format!("{prefix}{index}");
        let mount =
            VolumeMount { name: name.clone(), mount_path: path.into(), ..Default::default() };
        self.main().volume_mounts.get_or_insert_default().push(mount);
        let volumes = self.spec.volumes.get_or_insert_default();
        volumes.push(Volume { name, ..Default::default() });
        &mut volumes[index]
    }

    pub fn mount_config_map(&mut self, name: &str, path: &str) {
        let source = ConfigMapVolumeSource { name: name.into(), ..Default::default() };
        self.mount("firesteel-config-", path).config_map = Some(source);
    }

    pub fn mount_secret(&mut self, name: &str, path: &str) {
        let source = SecretVolumeSource { secret_name: Some(name.into()), ..Default::default() };
        self.mount("firesteel-secret-", path).secret = Some(source);
    }
}
