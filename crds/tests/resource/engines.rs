use firesteel_crds::Engine::{self, Firesteel, Jvm};

use crate::{manifest, refusal, resolve};

fn engine(kind: &str, fields: &str) -> Result<(Engine, String), String> {
    resolve(&manifest(fields).replace("SQL", kind))
        .map(|resolved| (resolved.engine, resolved.engine_reason))
}

#[test]
fn the_engine_follows_from_the_type_the_image_and_the_dependencies() {
    let in_template = "executor: {template: {spec: {containers: [{name: a, image: spark}]}}}";
    for (kind, fields, expected, reason) in [
        ("SQL", "image: spark", Firesteel, "it is SQL"),
        ("Python", "", Firesteel, "native image"),
        ("Python", "image: 'hub:5000/a/firesteel-python:2'", Firesteel, "native image"),
        ("Python", "image: 'team/etl:1@sha256:0'", Firesteel, "native image"),
        ("Python", "image: 'hub:5000/python/a'", Firesteel, "native image"),
        ("Python", "deps: {packages: ['io.delta:delta-spark_2.13:4']}", Firesteel, "native image"),
        ("Python", "image: spark, engine: Firesteel", Firesteel, "spec.engine"),
        ("Python", "image: team/etl, engine: JVM", Jvm, "spec.engine"),
        ("Python", "image: team/etl2", Jvm, "its image team/etl2"),
        ("Python", &format!("driver: {{image: team/etl}}, {in_template}"), Jvm, "its image spark"),
        ("Python", "image: team/etl, deps: {jars: [a.jar]}", Jvm, "only Spark has spec.deps.jars"),
        ("Python", "image: team/etl, pythonVersion: '2'", Jvm, "spec.pythonVersion: 2"),
        ("Scala", "image: team/etl", Jvm, "spec.type: Scala"),
    ] {
        let (engine, why) = engine(kind, fields).unwrap();
        assert!(engine == expected && why.contains(reason), "{kind} {fields}: {engine}, {why}");
    }
}

#[test]
fn an_engine_that_cannot_run_it_is_refused() {
    assert!(
        engine("R", "engine: Firesteel").unwrap_err().starts_with("not supported: spec.type: R.")
    );
    assert!(
        engine("Python", "proxyUser: a").unwrap_err().ends_with("only Spark has spec.proxyUser")
    );
    assert_eq!(refusal("engine: JVM, image: a"), "spec.engine: only Firesteel runs the type SQL");
}

#[test]
fn a_setting_that_firesteel_refuses_chooses_the_jvm_or_is_named() {
    let hive = "spark.sql.catalogImplementation: hive";
    for (fields, name) in [
        ("sparkConf: {spark.sql.legacy.sizeOfNull: 'false'}", "spark.sql.legacy.sizeOfNull"),
        ("hadoopConf: {hive.metastore.uris: 'thrift://hms'}", "spark.hadoop.hive.metastore.uris"),
        (&format!("sparkConf: {{{hive}}}"), "spark.sql.warehouse.dir"),
        ("sparkConf: {spark.delta.logStore.class: a.B}", "spark.delta.logStore.class"),
        ("deps: {packages: ['io.delta:delta-storage-s3-dynamodb:4']}", "spec.deps.packages"),
        ("volumes: [{name: a, hostPath: {path: /etc/hive-site.xml}}]", "hive-site.xml"),
    ] {
        let (engine, why) = engine("Python", &format!("image: team/etl, {fields}")).unwrap();
        assert!(engine == Jvm && why.contains(name), "{fields}: {engine}, {why}");
        let message = refusal(fields);
        assert!(message.contains(name) && message.contains("`engine: JVM`"), "{message}");
    }
    let kept = format!("sparkConf: {{{hive}, spark.sql.warehouse.dir: 's3a://a/b'}}");
    assert_eq!(engine("Python", &kept).unwrap().0, Firesteel);
}

#[test]
fn a_setting_that_spark_lacks_too_is_listed_as_without_effect() {
    let fields = "sparkConf: {spark.sql.ansi.enable: 'false', spark.sql.shuffle.partitions: '8'}";
    assert_eq!(crate::application(fields).without_effect, ["spark.sql.ansi.enable"]);
}
