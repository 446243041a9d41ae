//! What makes a pod a Firesteel driver or executor: the program, and its way to the operator.

use firesteel_crds::Role;
use firesteel_settings::env;
use k8s_openapi::DeepMerge;
use k8s_openapi::api::core::v1::{
    Container, EmptyDirVolumeSource, PodSpec, ProjectedVolumeSource, ServiceAccountTokenProjection,
    VolumeProjection,
};

use crate::environment::{self, plain, pod_address};
use crate::security;
use crate::template::{Inputs, Template, references};

const PROGRAM: &str = "/usr/local/bin/firesteel";
/// Where the program is put in an image that may lack it.
const INSTALL_FOLDER: &str = "/opt/firesteel";
/// The init container that puts it there.
pub(crate) const INSTALLER: &str = "firesteel";
const TOKEN_FOLDER: &str = "/var/run/secrets/firesteel";
const TOKEN_FILE: &str = "token";
/// Where the kubelet looks by default.
const TERMINATION_LOG: &str = "/dev/termination-log";

impl Inputs<'_> {
    pub fn start_firesteel(&self, role: Role, pod: &mut Template) {
        let installation = self.installation;
        if role == Role::Executor {
            let folders = self.mount_local_dirs(pod);
            environment::set(pod.main(), [plain(env::LOCAL_DIRS, folders)]);
            // Not for the driver, whose log holds query results.
            pod.main().termination_message_policy = Some("FallbackToLogsOnError".into());
        }
        let mut mounts = pod.main().volume_mounts.iter().flatten();
        if !mounts.any(|mount| mount.mount_path.trim_end_matches('/') == "/tmp") {
            pod.mount("firesteel-tmp-", "/tmp").empty_dir = Some(EmptyDirVolumeSource::default());
        }
        pod.mount("firesteel-token-", TOKEN_FOLDER).projected = Some(token());
        let joining = [
            plain(env::OPERATOR, &installation.scheduler_address),
            plain(env::AUTHORITY, &installation.authority),
            plain(env::TOKEN_FILE, format!("{TOKEN_FOLDER}/{TOKEN_FILE}")),
            pod_address(env::ADDRESS),
            plain(env::MEMORY, self.application.size(role).memory_limit()),
            plain(env::TERMINATION_LOG, TERMINATION_LOG),
        ];
        environment::set(pod.main(), joining);
        pod.main().termination_message_path = Some(TERMINATION_LOG.into());

        let program = self.provide_program(pod);
        (pod.main().command, pod.main().args) = (Some(vec![program, role.to_string()]), None);
        pod.spec.automount_service_account_token.get_or_insert(false);
        pod.spec.enable_service_links.get_or_insert(false);
        pod.spec.merge_from(PodSpec {
            restart_policy: Some(if role == Role::Driver { "Never" } else { "OnFailure" }.into()),
            image_pull_secrets: references(&installation.image_pull_secrets),
            ..Default::default()
        });
        security::restrict(&mut pod.spec);
    }

    /// Gives its path. Any image but the installation's own gets it from an init container, so a
    /// pod always runs the operator's release.
    fn provide_program(&self, pod: &mut Template) -> String {
        let (installation, main) = (self.installation, pod.main());
        let installed = [&installation.image, &installation.python_image];
        let default = installed[usize::from(self.application.settings.is_python())];
        if installed.contains(&&*main.image.get_or_insert_with(|| default.clone())) {
            main.image_pull_policy =
                main.image_pull_policy.take().or(installation.image_pull_policy.clone());
            return PROGRAM.into();
        }
        let path = format!("{INSTALL_FOLDER}/firesteel");
        pod.mount("firesteel-program-", INSTALL_FOLDER).empty_dir = Some(Default::default());
        let main = pod.main();
        let installer = Container {
            name: INSTALLER.into(),
            image: Some(installation.image.clone()),
            image_pull_policy: installation.image_pull_policy.clone(),
            command: Some(vec![PROGRAM.into(), "copy".into(), path.clone()]),
            volume_mounts: main
                .volume_mounts
                .iter()
                .flatten()
                .last()
                .map(|mount| vec![mount.clone()]),
            // A quota may insist on some, and these add nothing to what the pod takes.
            resources: main.resources.clone(),
            ..Default::default()
        };
        pod.spec.init_containers.get_or_insert_default().push(installer);
        path
    }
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
