use firesteel_crds::{Application, Source};

use crate::{application, manifest, refusal, resolve};

#[test]
fn memory_gains_its_overhead() {
    for (fields, mib) in [
        ("", 1408),
        ("executor: {memory: 512m}", 896),
        ("executor: {memory: 4g}", 4505),
        ("executor: {memory: 4Gi, memoryOverhead: 0m}", 4096),
        ("executor: {memory: 4g}, memoryOverheadFactor: '0.4'", 5734),
        (
            "memoryOverheadFactor: '3', sparkConf: {spark.kubernetes.memoryOverheadFactor: '1'}",
            2048,
        ),
        ("sparkConf: {spark.memory.offHeap.enabled: 'true', spark.memory.offHeap.size: 1g}", 2432),
    ] {
        let size = application(fields).executor;
        assert_eq!((size.memory_request_mib, size.memory_limit_mib), (mib, mib), "{fields}");
    }
}

#[test]
fn bad_sizes_are_refused() {
    assert!(refusal("driver: {memory: 1.5g}").starts_with("spark.driver.memory is set to '1.5g'"));
    assert!(refusal("driver: {memory: 512k}").ends_with("expected at least 1m"));
    assert!(refusal("driver: {memoryLimit: 1g}").ends_with("below memory plus overhead, 1408m"));
    assert!(refusal("memoryOverheadFactor: NaN").ends_with("expected a number from 0 to 100"));
    assert!(refusal("sparkConf: {spark.task.cpus: '2'}").ends_with("an executor has fewer cores"));
}

#[test]
fn fields_win_over_spark_conf() {
    let application = application(
        "executor: {cores: 4, coreRequest: 500m}, hadoopConf: {fs.a: b}, \
         sparkConf: {spark.executor.cores: '8', spark.executor.instances: '3', spark.task.cpus: '2'}",
    );
    assert_eq!((application.slots, application.executors), (2, 3));
    assert_eq!(application.executor.cpu_request, "500m");
    assert_eq!(application.settings.get("spark.hadoop.fs.a"), Some("b"));
}

#[test]
fn dynamic_allocation_starts_at_the_largest_of_its_counts() {
    assert_eq!(application("dynamicAllocation: {enabled: true}").executors, 0);
    let fields =
        "executor: {instances: 1}, dynamicAllocation: {enabled: true, initialExecutors: 2}";
    assert_eq!(application(fields).executors, 2);
}

#[test]
fn spark_3_programs_run_without_ansi_mode() {
    const ANSI: &str = "spark.sql.ansi.enabled";
    assert_eq!(application("sparkVersion: 3.5.1").settings.get(ANSI), Some("false"));
    assert_eq!(application("sparkVersion: 4.0.0").settings.get(ANSI), None);
}

#[test]
fn what_needs_a_jvm_is_refused_by_name_in_sql() {
    assert_eq!(
        refusal("deps: {jars: [a.jar]}, proxyUser: a, sparkConf: {spark.sql.extensions: b}"),
        "not supported: spec.proxyUser, spec.deps.jars, spark.sql.extensions. \
         Set `engine: JVM` to run this on Spark."
    );
    assert!(refusal("driver: {javaOptions: -Duser.timezone=CET}").contains("session.timeZone"));
}

#[test]
fn settings_that_the_operator_owns_are_refused() {
    for key in [
        "spark.master",
        "spark.kubernetes.executor.container.image",
        "spark.kubernetes.authenticate.driver.serviceAccountName",
        "spark.kubernetes.executor.podTemplateFile",
    ] {
        let message = refusal(&format!("sparkConf: {{{key}: a}}"));
        assert!(message.starts_with(&format!("spec.sparkConf: cannot set {key}: ")), "{message}");
    }
}

#[test]
fn a_bad_setting_does_not_show_a_secret() {
    let settings = application("hadoopConf: {fs.s3a.secret.key: hush}").settings;
    let message = settings.invalid("spark.hadoop.fs.s3a.secret.key", "wrong").to_string();
    assert!(message.contains("'(redacted)'") && !message.contains("hush"), "{message}");
}

#[test]
fn a_python_application_gets_its_files_and_more_overhead() {
    let python = |fields| resolve(&manifest(fields).replace("SQL", "Python"));
    let deps = "deps: {pyFiles: [a.py, b.zip], files: [c], archives: ['d.tgz#env']}";
    let Application { settings, driver, .. } = python(deps).unwrap();
    let lists = ["spark.submit.pyFiles", "spark.files", "spark.archives"];
    assert_eq!(lists.map(|key| settings.get(key).unwrap()), ["a.py,b.zip", "c", "d.tgz#env"]);
    assert_eq!(driver.memory_request_mib, 1433);
    let with_workers = python("sparkConf: {spark.executor.pyspark.memory: 1g}").unwrap();
    assert_eq!(with_workers.executor.memory_request_mib, 1433 + 1024);
    assert!(refusal(deps).starts_with("not supported: spark.archives"));
}

#[test]
fn empty_and_useless_fields_are_accepted() {
    let application =
        application("deps: {jars: []}, driver: {hostNetwork: false, javaOptions: -Xss4m}");
    assert_eq!(application.without_effect, ["spark.driver.extraJavaOptions"]);
    let stray = crate::application("mode: client, driver: {template: {spec: {cores: 1}}}");
    assert_eq!(stray.without_effect, ["spec.mode: client", "spec.driver.template.spec.cores"]);
}

#[test]
fn the_program_is_inline_or_a_file() {
    let with_file = |file: &str| {
        let field = format!("mainApplicationFile: '{file}'");
        resolve(&manifest("").replace("mainApplicationSource: SELECT 1", &field))
    };
    assert_eq!(with_file("local:///a.sql").unwrap().program.source, Source::File("/a.sql".into()));
    let stored = with_file("s3a://b/a.sql").unwrap().program.source;
    assert_eq!(stored, Source::File("s3a://b/a.sql".into()));
    assert!(with_file("hdfs://b/a.sql").unwrap_err().contains("not supported: hdfs://"));
    assert!(refusal("mainApplicationFile: a.sql").contains("exactly one of"));
}

#[test]
fn names_and_placement_are_checked() {
    assert!(
        resolve(&manifest("").replace("report", "2.report"))
            .unwrap_err()
            .starts_with("metadata.name")
    );
    assert!(refusal("nodeSelector: {a: b}, driver: {nodeSelector: {c: d}}").contains("together"));
    assert!(refusal("sparkConf: {spark.kubernetes.namespace: other}").ends_with("is in team"));
}
