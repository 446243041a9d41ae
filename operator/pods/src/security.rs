//! Defaults that meet the `restricted` Pod Security level. What a manifest says is laid over them.

use k8s_openapi::DeepMerge;
use k8s_openapi::api::core::v1::{
    Capabilities, PodSecurityContext, PodSpec, SeccompProfile, SecurityContext,
};

/// The user of Apache Spark's images.
const SPARK_USER: i64 = 185;

pub(crate) fn restrict(pod: &mut PodSpec) {
    let of_pod = pod.security_context.take().unwrap_or_default();
    let mut asks_for_root = of_pod.run_as_user == Some(0);
    for container in pod.containers.iter_mut().chain(pod.init_containers.iter_mut().flatten()) {
        let of_container = container.security_context.take().unwrap_or_default();
        asks_for_root |= of_container.run_as_user == Some(0);
        let mut context = SecurityContext {
            // The API server refuses a privileged container that may not escalate.
            allow_privilege_escalation: (of_container.privileged != Some(true)).then_some(false),
            capabilities: Some(Capabilities { add: None, drop: Some(vec!["ALL".into()]) }),
            ..Default::default()
        };
        context.merge_from(of_container);
        container.security_context = Some(context);
    }
    let mut context = PodSecurityContext {
        run_as_user: Some(SPARK_USER),
        run_as_group: Some(SPARK_USER),
        run_as_non_root: (!asks_for_root).then_some(true),
        seccomp_profile: Some(SeccompProfile {
            type_: "RuntimeDefault".into(),
            localhost_profile: None,
        }),
        ..Default::default()
    };
    context.merge_from(of_pod);
    pod.security_context = Some(context);
}
