//! What makes a pod a driver of Spark's own, as `spark-submit` would in cluster mode.
//!
//! The image's entry point gets `driver` and runs `spark-submit` in the pod. That Spark makes the
//! executors, from a template that it finds beside its settings in a Secret.

use std::collections::BTreeMap;

use firesteel_crds::{ApplicationType, Invalid, JmxExporter, Role, Source, names};
use firesteel_settings::{Settings, known};
use k8s_openapi::api::core::v1::Pod;

use crate::environment::{self, plain, pod_address};
use crate::template::{Inputs, Template};

const FOLDER: &str = "/etc/firesteel";
const PROPERTIES: &str = "spark.properties";
const EXECUTOR: &str = "executor.json";
const PROGRAM: &str = "main.py";
const METRICS: &str = "metrics.properties";
const EXPORTER: &str = "prometheus.yaml";

const SHUFFLE_TRACKING: &str = "spark.dynamicAllocation.shuffleTracking.enabled";
const DEFAULT_METRICS: &str = "*.sink.jmx.class=org.apache.spark.metrics.sink.JmxSink
driver.source.jvm.class=org.apache.spark.metrics.source.JvmSource
executor.source.jvm.class=org.apache.spark.metrics.source.JvmSource
";
const DEFAULT_EXPORTER: &str = include_str!("jmx-exporter.yaml");
const DEFAULT_EXPORTER_PORT: i32 = 8090;

impl Inputs<'_> {
    pub fn start_spark(&self, role: Role, pod: &mut Template) -> Result<(), Invalid> {
        let spec = &self.resource.spec;
        for (map, folder, variable) in [
            (&spec.spark_config_map, "/etc/spark/conf", "SPARK_CONF_DIR"),
            (&spec.hadoop_config_map, "/etc/hadoop/conf", "HADOOP_CONF_DIR"),
        ] {
            if let Some(map) = map.as_ref().filter(|map| !map.is_empty()) {
                pod.mount_config_map(map, folder);
                environment::set(pod.main(), [plain(variable, folder)]);
            }
        }
        if let Some(exporter) = self.exporter(role) {
            let port = exporter.port.unwrap_or(DEFAULT_EXPORTER_PORT);
            pod.open_port(exporter.port_name.as_deref().unwrap_or("jmx-exporter"), port);
            pod.annotate("prometheus.io/scrape", "true");
            pod.annotate("prometheus.io/port", port.to_string());
            pod.annotate("prometheus.io/path", "/metrics");
        }
        if role == Role::Driver || spec.monitoring.is_some() {
            pod.mount_secret(&self.files_name(), FOLDER);
        }
        pod.spec.restart_policy = Some("Never".into());
        if role == Role::Executor {
            return Ok(());
        }
        for (name, port) in self.driver_ports()? {
            pod.open_port(name, port);
        }
        let folders = self.mount_local_dirs(pod);
        let variables = [
            pod_address("SPARK_DRIVER_BIND_ADDRESS"),
            plain("SPARK_APPLICATION_ID", &self.submission.application_id),
            plain("SPARK_LOCAL_DIRS", folders),
        ];
        environment::set(pod.main(), variables);
        // The user that Kubeflow's operator submits as. First, so that the manifest's wins.
        pod.main().env.get_or_insert_default().insert(0, plain("SPARK_USER", "spark"));
        pod.main().args = Some(self.arguments());
        Ok(())
    }

    pub fn files_name(&self) -> String {
        self.name_for_submission("conf")
    }

    pub fn driver_service_name(&self) -> String {
        self.name_for_submission("driver-svc")
    }

    pub fn name_for_submission(&self, suffix: &str) -> String {
        let id = &self.submission.id;
        let suffix = format!("{}-{suffix}", id.split('-').next().unwrap_or(id));
        names::with_suffix(&self.application.name, suffix.trim_start_matches('-'))
    }

    pub fn driver_ports(&self) -> Result<[(&'static str, i32); 3], Invalid> {
        let port = |key, default| {
            self.application.settings.parse(key, str::parse).map(|given| given.or(default))
        };
        let blocks = port("spark.driver.blockManager.port", port("spark.blockManager.port", None)?);
        Ok([
            ("driver-rpc-port", port("spark.driver.port", None)?.unwrap_or(7078)),
            ("blockmanager", blocks?.unwrap_or(7079)),
            ("spark-ui", self.ui_port()?),
        ])
    }

    /// What the Secret holds, by name. `settings` are the submission's.
    pub fn files(
        &self,
        settings: &Settings,
        driver: &Pod,
        executor: &Pod,
    ) -> Result<BTreeMap<&'static str, String>, Invalid> {
        let template =
            serde_json::to_string(executor).map_err(|error| Invalid::field("spec", error))?;
        let settings = self.spark_settings(settings.clone(), driver)?;
        let mut files = BTreeMap::from([(PROPERTIES, properties(&settings)), (EXECUTOR, template)]);
        if let Source::Inline(text) = &self.application.program.source {
            files.insert(PROGRAM, text.clone());
        }
        if let Some(monitoring) = &self.resource.spec.monitoring {
            let exporter = monitoring
                .prometheus
                .as_ref()
                .and_then(|exporter| exporter.configuration.as_deref());
            let metrics = monitoring.metrics_properties.as_deref();
            files.insert(METRICS, metrics.unwrap_or(DEFAULT_METRICS).into());
            files.insert(EXPORTER, exporter.unwrap_or(DEFAULT_EXPORTER).into());
        }
        Ok(files)
    }

    fn arguments(&self) -> Vec<String> {
        let spec = &self.resource.spec;
        let mut all = vec!["driver".into()];
        for (flag, value) in [
            ("--proxy-user", &spec.proxy_user),
            ("--properties-file", &Some(format!("{FOLDER}/{PROPERTIES}"))),
            ("--class", &spec.main_class),
        ] {
            let given = value.iter().filter(|value| !value.is_empty());
            all.extend(given.flat_map(|value| [flag.into(), value.clone()]));
        }
        let inline = || format!("local://{FOLDER}/{PROGRAM}");
        all.push(spec.main_application_file.clone().unwrap_or_else(inline));
        // The kubelet would expand $(NAME).
        all.extend(
            self.application.program.arguments.iter().map(|argument| argument.replace('$', "$$")),
        );
        all
    }

    fn spark_settings(&self, mut all: Settings, driver: &Pod) -> Result<Settings, Invalid> {
        let (spec, application) = (&self.resource.spec, self.application);
        let namespace = driver.metadata.namespace.as_deref().unwrap_or("default");
        let master =
            spec.driver.kubernetes_master.as_deref().map(|url| url.trim_start_matches("k8s://"));
        let master = master.unwrap_or("https://kubernetes.default.svc");
        let [(_, rpc), (_, blocks), _] = self.driver_ports()?;
        let kind = match spec.kind {
            ApplicationType::Python => "python",
            ApplicationType::R => "r",
            _ => "java",
        };
        let mebibytes = |amount| format!("{amount}m");
        all.unset(known::LANGUAGE.key);
        let mut set = |key: &str, value: &str| all.set(format!("spark.{key}"), value);
        set("master", &format!("k8s://{master}"));
        set("kubernetes.driver.master", master);
        set("kubernetes.submitInDriver", "true");
        set("kubernetes.namespace", namespace);
        set("kubernetes.resource.type", kind);
        set("kubernetes.driver.pod.name", driver.metadata.name.as_deref().unwrap_or_default());
        set("driver.host", &format!("{}.{namespace}.svc", self.driver_service_name()));
        set("driver.port", &rpc.to_string());
        set("driver.blockManager.port", &blocks.to_string());
        set("driver.memory", &mebibytes(application.driver.memory_mib));
        set("executor.memory", &mebibytes(application.executor.memory_mib));
        set("executor.memoryOverhead", &mebibytes(application.executor.overhead_mib));
        set("kubernetes.executor.podTemplateFile", &format!("{FOLDER}/{EXECUTOR}"));
        set("kubernetes.executor.podTemplateContainerName", Role::Executor.container());
        let image = application.image(Role::Executor).unwrap_or_default();
        set("kubernetes.executor.container.image", image);
        if let Some(policy) = &spec.image_pull_policy {
            set("kubernetes.container.image.pullPolicy", policy);
        }
        if !application.dynamic_allocation {
            set("executor.instances", &application.executors.to_string());
        }
        for (key, list) in spec.deps.iter().flat_map(|deps| {
            [
                ("jars", &deps.jars),
                ("jars.packages", &deps.packages),
                ("jars.excludes", &deps.exclude_packages),
                ("jars.repositories", &deps.repositories),
            ]
        }) {
            list.iter().filter(|list| !list.is_empty()).for_each(|list| set(key, &list.join(",")));
        }
        // In a driver pod, spark-submit leaves it to whoever made the pod to list the program's jar.
        if kind == "java" && application.program.source != Source::ConnectServer {
            let jars = [all.get("spark.jars"), spec.main_application_file.as_deref()];
            let jars: Vec<_> = jars.into_iter().flatten().filter(|jar| !jar.is_empty()).collect();
            all.set("spark.jars", jars.join(","));
        }
        self.monitor(&mut all);
        // The image's user may have no home.
        let defaults = [("spark.jars.ivy", "/tmp/.ivy2"), (SHUFFLE_TRACKING, "true")];
        let unset = defaults.into_iter().filter(|(key, _)| all.get(key).is_none());
        all.extend(unset.collect::<Vec<_>>());
        Ok(all)
    }

    fn exporter(&self, role: Role) -> Option<&JmxExporter> {
        let monitoring = self.resource.spec.monitoring.as_ref()?;
        let is_exposed = match role {
            Role::Driver => monitoring.expose_driver_metrics,
            Role::Executor => monitoring.expose_executor_metrics,
        };
        monitoring.prometheus.as_ref().filter(|_| is_exposed == Some(true))
    }

    fn monitor(&self, settings: &mut Settings) {
        let Some(monitoring) = &self.resource.spec.monitoring else { return };
        let file_or =
            |given: &Option<String>, name| given.clone().unwrap_or(format!("{FOLDER}/{name}"));
        let namespace = self.resource.metadata.namespace.as_deref().unwrap_or("default");
        settings.set("spark.metrics.namespace", format!("{namespace}.{}", self.application.name));
        settings.set("spark.metrics.conf", file_or(&monitoring.metrics_properties_file, METRICS));
        for role in Role::BOTH {
            let Some(exporter) = self.exporter(role) else { continue };
            let key = format!("spark.{role}.extraJavaOptions");
            let options = format!(
                "{} -javaagent:{}={}:{}",
                settings.get(&key).unwrap_or_default(),
                exporter.jmx_exporter_jar,
                exporter.port.unwrap_or(DEFAULT_EXPORTER_PORT),
                file_or(&exporter.config_file, EXPORTER),
            );
            settings.set(key, options.trim_start());
        }
    }
}

/// As Java reads them.
fn properties(settings: &Settings) -> String {
    let escaped = |text: &str| -> String {
        let escape = |character| match character {
            '\n' => "\\n".into(),
            '\r' => "\\r".into(),
            '\\' | '=' | ':' | ' ' | '\t' | '\x0c' | '#' | '!' => format!("\\{character}"),
            plain => plain.to_string(),
        };
        text.chars().map(escape).collect()
    };
    settings.iter().map(|(key, value)| format!("{}={}\n", escaped(key), escaped(value))).collect()
}
