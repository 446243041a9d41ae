use firesteel_pods::Blueprint;
use serde_json::{Value, json};

use crate::{companion, try_blueprint};

fn on_jvm(fields: &str) -> Blueprint {
    try_blueprint("Python", &format!("image: spark, {fields}")).unwrap()
}

fn file(blueprint: &Blueprint, name: &str) -> String {
    companion(blueprint, "Secret")["stringData"][name].as_str().unwrap().into()
}

#[test]
fn the_driver_runs_spark_submit_and_shows_no_setting() {
    let blueprint =
        on_jvm("arguments: ['$(HOME)'], proxyUser: ana, hadoopConf: {a.password: hush}");
    let pod = json!(blueprint.driver(None));
    let main = &pod["spec"]["containers"][0];
    let expected = json!([
        "driver",
        "--proxy-user",
        "ana",
        "--properties-file",
        "/etc/firesteel/spark.properties",
        "local:///etc/firesteel/main.py",
        "$$(HOME)",
    ]);
    assert_eq!((&main["command"], &main["args"]), (&Value::Null, &expected));
    assert_eq!(pod["spec"]["automountServiceAccountToken"], Value::Null);
    assert!(!pod.to_string().contains("hush"));
    assert_eq!(file(&blueprint, "main.py"), "SELECT 1");
}

#[test]
fn settings_reach_spark_as_they_were_written() {
    let blueprint = on_jvm(
        r#"sparkConf: {spark.a: "x\nspark.b=\\y"}, executor: {memory: 2Gi}, deps: {jars: [a, b]}"#,
    );
    let properties = file(&blueprint, "spark.properties");
    for line in [
        r"spark.a=x\nspark.b\=\\y",
        "spark.app.id=spark-1",
        "spark.driver.host=report-run-driver-svc.team.svc",
        "spark.executor.instances=1",
        "spark.executor.memory=2048m",
        "spark.executor.memoryOverhead=819m",
        "spark.jars=a,b",
    ] {
        assert!(
            properties.lines().any(|property| property == line),
            "{line} is not in {properties}"
        );
    }
}

#[test]
fn sparks_executors_get_the_fields_by_a_template_and_the_settings_only_once() {
    let blueprint = on_jvm(
        "executor: {secrets: [{name: a, path: /a, secretType: Generic}]}, \
         sparkConf: {spark.kubernetes.executor.secrets.b: /b}",
    );
    let pod: Value = serde_json::from_str(&file(&blueprint, "executor.json")).unwrap();
    assert_eq!(
        pod["spec"]["volumes"],
        json!([{"name": "firesteel-secret-0", "secret": {"secretName": "a"}}])
    );
    assert_eq!(pod["metadata"]["labels"]["sparkoperator.k8s.io/submission-id"], "run-1");
    let owner = &pod["metadata"]["ownerReferences"][0];
    assert_eq!((&owner["uid"], &owner["controller"]), (&json!("app-uid"), &Value::Null));
}

#[test]
fn monitoring_loads_the_jmx_exporter() {
    let blueprint =
        on_jvm("monitoring: {exposeDriverMetrics: true, prometheus: {jmxExporterJar: /j.jar}}");
    let agent =
        r"spark.driver.extraJavaOptions=-javaagent\:/j.jar\=8090\:/etc/firesteel/prometheus.yaml";
    assert!(file(&blueprint, "spark.properties").contains(agent));
    assert_eq!(
        json!(blueprint.driver(None))["metadata"]["annotations"]["prometheus.io/port"],
        "8090"
    );
}
