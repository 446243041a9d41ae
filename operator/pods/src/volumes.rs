//! A pod's volumes: the manifest's, scratch space that outlives a restart, and the pod's token.

use firesteel_crds::{Invalid, Role, SparkApplicationSpec};
use firesteel_settings::{Settings, env};
use k8s_openapi::api::core::v1::{
    ConfigMapVolumeSource, EmptyDirVolumeSource, ProjectedVolumeSource, SecretVolumeSource,
    ServiceAccountTokenProjection, Volume, VolumeMount, VolumeProjection,
};

pub(crate) const TOKEN_FOLDER: &str = "/var/run/secrets/firesteel";
pub(crate) const TOKEN_FILE: &str = "token";
const LOCAL_DIR_PREFIX: &str = "spark-local-dir-";
const DEFAULT_LOCAL_DIR: &str = "/var/data/firesteel";

pub(crate) struct Volumes {
    pub volumes: Vec<Volume>,
    /// The main container's.
    pub mounts: Vec<VolumeMount>,
}

impl Volumes {
    pub fn of(
        spec: &SparkApplicationSpec,
        role: Role,
        settings: &Settings,
    ) -> Result<Self, Invalid> {
        let own = spec.role(role);
        let mut all = Self {
            volumes: mounted_volumes(spec, role)?,
            mounts: own.volume_mounts.clone().unwrap_or_default(),
        };
        for map in own.config_maps.iter().flatten() {
            let source = ConfigMapVolumeSource { name: map.name.clone(), ..Default::default() };
            all.add("firesteel-config-", &map.path).config_map = Some(source);
        }
        for secret in own.secrets.iter().flatten() {
            let source =
                SecretVolumeSource { secret_name: Some(secret.name.clone()), ..Default::default() };
            all.add("firesteel-secret-", &secret.path).secret = Some(source);
        }
        if role == Role::Executor && all.local_dirs().is_empty() {
            for path in settings.get("spark.local.dir").unwrap_or(DEFAULT_LOCAL_DIR).split(',') {
                all.add(LOCAL_DIR_PREFIX, path.trim()).empty_dir =
                    Some(EmptyDirVolumeSource::default());
            }
        }
        if !all.mounts.iter().any(|mount| mount.mount_path.trim_end_matches('/') == "/tmp") {
            all.add("firesteel-tmp-", "/tmp").empty_dir = Some(EmptyDirVolumeSource::default());
        }
        all.add("firesteel-token-", TOKEN_FOLDER).projected = Some(token());
        Ok(all)
    }

    /// Where shuffle and spill files go.
    pub fn local_dirs(&self) -> Vec<&str> {
        let local = self.mounts.iter().filter(|mount| mount.name.starts_with(LOCAL_DIR_PREFIX));
        local.map(|mount| mount.mount_path.as_str()).collect()
    }

    /// Mounts a new volume, whose source the caller sets.
    fn add(&mut self, prefix: &str, path: &str) -> &mut Volume {
        let index = self.volumes.len();
        let name = format!("{prefix}{index}");
        self.mounts.push(VolumeMount {
            name: name.clone(),
            mount_path: path.into(),
            ..Default::default()
        });
        self.volumes.push(Volume { name, ..Default::default() });
        &mut self.volumes[index]
    }
}

fn mounted_volumes(spec: &SparkApplicationSpec, role: Role) -> Result<Vec<Volume>, Invalid> {
    let own = spec.role(role);
    let of_init =
        own.init_containers.iter().flatten().filter_map(|init| init.volume_mounts.as_ref());
    let mut volumes: Vec<Volume> = Vec::new();
    for mount in own.volume_mounts.iter().chain(of_init).flatten() {
        let is_mounted = |volume: &&Volume| volume.name == mount.name;
        let Some(volume) = spec.volumes.iter().flatten().find(is_mounted) else {
            let reason = format!("mounts {}, which is not in spec.volumes", mount.name);
            return Err(Invalid::field(format!("spec.{role}"), reason));
        };
        if !volumes.contains(volume) {
            volumes.push(volume.clone());
        }
    }
    Ok(volumes)
}

/// A token that proves who the pod is to the operator, and that the API server does not accept.
fn token() -> ProjectedVolumeSource {
    let token = ServiceAccountTokenProjection {
        audience: Some(env::TOKEN_AUDIENCE.into()),
        expiration_seconds: Some(3600),
        path: TOKEN_FILE.into(),
    };
    let source = VolumeProjection { service_account_token: Some(token), ..Default::default() };
    ProjectedVolumeSource { sources: Some(vec![source]), default_mode: None }
}
