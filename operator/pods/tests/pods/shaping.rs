use serde_json::json;

use crate::{executor, try_blueprint, variable};

#[test]
fn fields_are_laid_over_the_template() {
    let pod = executor(
        "volumes: [{name: logs, emptyDir: {}}], executor: {\
           memory: 512m, env: [{name: A, value: field}], tolerations: [{key: b}], \
           hostNetwork: true, labels: {id: '{{APP_ID}}-{{EXECUTOR_ID}}'}, \
           sidecars: [{name: shipper, volumeMounts: [{name: logs, mountPath: /l}]}], \
           template: {metadata: {labels: {from: template}}, spec: {\
             tolerations: [{key: a}], runtimeClassName: kata, \
             volumes: [{name: spark-local-dir-1, emptyDir: {}}], \
             containers: [{name: proxy}, {name: spark-kubernetes-executor, \
               env: [{name: A, value: template}, {name: B, value: template}], \
               resources: {requests: {memory: 9Gi}, limits: {cpu: 2}}, \
               volumeMounts: [{name: spark-local-dir-1, mountPath: /ssd}]}]}}}",
    );
    let (spec, labels) = (&pod["spec"], &pod["metadata"]["labels"]);
    let names = |list: &str| {
        Vec::from_iter(spec[list].as_array().unwrap().iter().map(|entry| &entry["name"]))
    };
    assert_eq!(names("containers"), ["spark-kubernetes-executor", "proxy", "shipper"]);
    assert_eq!(names("volumes")[..2], ["spark-local-dir-1", "logs"]);
    assert_eq!([variable(&pod, "A"), variable(&pod, "B")], ["field", "template"]);
    assert_eq!(variable(&pod, "FIRESTEEL_LOCAL_DIRS"), "/ssd");
    let resources = json!({"requests": {"cpu": "1", "memory": "896Mi"}, "limits": {"cpu": "2", "memory": "896Mi"}});
    assert_eq!(spec["containers"][0]["resources"], resources);
    assert_eq!(spec["tolerations"], json!([{"key": "a"}, {"key": "b"}]));
    assert_eq!(
        [&spec["runtimeClassName"], &spec["dnsPolicy"]],
        ["kata", "ClusterFirstWithHostNet"]
    );
    assert_eq!([&labels["from"], &labels["id"]], ["template", "spark-1-7"]);
}

#[test]
fn sparks_settings_shape_pods() {
    let settings = [
        "volumes.persistentVolumeClaim.spark-local-dir-1.mount.path: /scratch",
        "volumes.persistentVolumeClaim.spark-local-dir-1.options.claimName: OnDemand",
        "volumes.persistentVolumeClaim.spark-local-dir-1.options.storageClass: fast",
        "volumes.persistentVolumeClaim.spark-local-dir-1.options.sizeLimit: 5Gi",
        "secrets.keys: /keys",
        "secretKeyRef.PASS: 'db:word'",
        "node.selector.disk: ssd",
        "scheduler.name: mine",
    ];
    let settings =
        settings.map(|setting| format!("spark.kubernetes.executor.{setting}")).join(", ");
    let gpu = "spark.executor.resource.gpu.amount: '1', spark.executor.resource.gpu.vendor: a.io";
    let spec = &executor(&format!("sparkConf: {{{settings}, {gpu}}}"))["spec"];
    let (main, claim) =
        (&spec["containers"][0], &spec["volumes"][0]["ephemeral"]["volumeClaimTemplate"]);
    assert_eq!(claim["spec"]["resources"]["requests"]["storage"], "5Gi");
    assert_eq!(spec["volumes"][1]["secret"]["secretName"], "keys");
    assert_eq!(main["env"][0]["valueFrom"]["secretKeyRef"], json!({"name": "db", "key": "word"}));
    assert_eq!(main["resources"]["limits"]["a.io/gpu"], "1");
    assert_eq!([&spec["nodeSelector"]["disk"], &spec["schedulerName"]], ["ssd", "mine"]);

    let half = "sparkConf: {spark.kubernetes.driver.volumes.hostPath.a.mount.path: /a}";
    assert_eq!(
        try_blueprint("SQL", half).unwrap_err().to_string(),
        "spark.kubernetes.driver.volumes.hostPath.a: options.path is not set"
    );
}
