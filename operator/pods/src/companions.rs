//! The objects that come and go with a driver pod: its Services, Ingresses and disruption budget.

use std::collections::BTreeMap;

use firesteel_crds::{DriverInfo, Engine, Exposure, Invalid, names};
use firesteel_settings::{Settings, known};
use serde_json::{Value, json};

use crate::labels;
use crate::template::Inputs;

#[derive(Debug, Clone, Default)]
pub(crate) struct Companions {
    pub objects: Vec<Value>,
    /// How the web UI is reached.
    pub info: DriverInfo,
    /// The path under which an Ingress shows the web UI.
    pub ui_path: Option<String>,
}

impl Inputs<'_> {
    pub fn ui_port(&self) -> Result<i32, Invalid> {
        Ok(self.application.settings.value(known::UI_PORT)?.into())
    }

    pub fn companions(&self) -> Result<Companions, Invalid> {
        let (spec, mut all) = (&self.resource.spec, Companions::default());
        all.objects.extend(self.headless_service()?);
        self.expose_ui(&mut all)?;
        for exposure in spec.driver_ingress_options.iter().flatten() {
            let port = exposure.service_port.unwrap_or_default();
            let (service, ingress) = (format!("driver-{port}"), format!("ing-{port}"));
            all.objects.push(self.service(&service, exposure, port, "driver-port"));
            let url = exposure.ingress_url_format.as_ref().map(|format| self.url(format));
            all.objects
                .extend(url.map(|url| self.ingress(&ingress, &service, exposure, port, &url)));
        }
        if spec.driver_pod_disruption_budget == Some(true) {
            all.objects.push(json!({
                "apiVersion": "policy/v1",
                "kind": "PodDisruptionBudget",
                "metadata": {"name": self.name("driver-pdb")},
                "spec": {"minAvailable": 1, "selector": {"matchLabels": self.driver_selector()}},
            }));
        }
        Ok(all)
    }

    fn name(&self, suffix: &str) -> String {
        names::with_suffix(&self.application.name, suffix)
    }

    fn driver_selector(&self) -> Value {
        json!({labels::SUBMISSION: self.submission.id, labels::PURPOSE: "driver"})
    }

    /// Spark's executors find their driver through it. Firesteel's need none.
    fn headless_service(&self) -> Result<Option<Value>, Invalid> {
        let driver = &self.resource.spec.driver;
        let merged = |kind, from_spec: &Option<BTreeMap<String, String>>| -> BTreeMap<_, _> {
            let set = self.application.settings.under(&format!("spark.kubernetes.driver.{kind}."));
            set.chain(from_spec.clone().unwrap_or_default()).collect()
        };
        let labels = merged("service.label", &driver.service_labels);
        let annotations = merged("service.annotation", &driver.service_annotations);
        let on_jvm = self.application.engine == Engine::Jvm;
        let ports = self.driver_ports()?.map(|(name, port)| json!({"name": name, "port": port}));
        Ok((on_jvm || !labels.is_empty() || !annotations.is_empty()).then(|| {
            let name = self.driver_service_name();
            json!({
                "apiVersion": "v1",
                "kind": "Service",
                "metadata": {"name": name, "labels": labels, "annotations": annotations},
                "spec": {
                    "clusterIP": "None",
                    "publishNotReadyAddresses": true,
                    "selector": self.driver_selector(),
                    "ports": on_jvm.then_some(ports),
                },
            })
        }))
    }

    fn expose_ui(&self, all: &mut Companions) -> Result<(), Invalid> {
        let (settings, installation) = (&self.application.settings, self.installation);
        let is_wanted = settings.value(known::UI_IS_PUBLIC)?
            || self.application.engine == Engine::Jvm && installation.ui_service;
        if !is_wanted || !settings.value(known::UI)? {
            return Ok(());
        }
        let mut exposure = self.resource.spec.spark_ui_options.clone().unwrap_or_default();
        let port =
            *exposure.service_port.get_or_insert(Settings::default().value(known::UI_PORT)?.into());
        all.objects.push(self.service(
            "ui-svc",
            &exposure,
            self.ui_port()?,
            "spark-driver-ui-port",
        ));
        let (service, namespace) = (self.name("ui-svc"), self.namespace());
        all.info.web_ui_address = Some(format!("{service}.{namespace}.svc:{port}"));
        (all.info.web_ui_service_name, all.info.web_ui_port) = (Some(service), Some(port));

        let formats = [&exposure.ingress_url_format, &installation.ingress.ingress_url_format];
        if let Some(url) = formats.into_iter().flatten().next().map(|format| self.url(format)) {
            all.objects.push(self.ingress("ui-ingress", "ui-svc", &exposure, port, &url));
            all.ui_path = host_and_path(&url).1.map(Into::into);
            all.info.web_ui_ingress_name = Some(self.name("ui-ingress"));
            all.info.web_ui_ingress_address = Some(url);
        }
        Ok(())
    }

    fn namespace(&self) -> &str {
        self.resource.metadata.namespace.as_deref().unwrap_or("default")
    }

    fn service(&self, suffix: &str, exposure: &Exposure, target: i32, port_name: &str) -> Value {
        let name = exposure.service_port_name.as_deref().unwrap_or(port_name);
        json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {
                "name": self.name(suffix),
                "labels": exposure.service_labels,
                "annotations": exposure.service_annotations,
            },
            "spec": {
                "type": exposure.service_type,
                "selector": self.driver_selector(),
                "ports": [{"name": name, "port": exposure.service_port, "targetPort": target}],
            },
        })
    }

    fn url(&self, format: &str) -> String {
        let words = [
            ("appName", self.application.name.as_str()),
            ("appNamespace", self.namespace()),
            ("appId", &self.submission.application_id),
        ];
        let fill = |url: String, (word, value)| url.replace(&format!("{{{{${word}}}}}"), value);
        words.into_iter().fold(format.replace(' ', ""), fill)
    }

    fn ingress(
        &self,
        suffix: &str,
        service: &str,
        exposure: &Exposure,
        port: i32,
        url: &str,
    ) -> Value {
        let (common, (host, path)) = (&self.installation.ingress, host_and_path(url));
        let mut annotations = (exposure.ingress_annotations.clone())
            .or(common.ingress_annotations.clone())
            .unwrap_or_default();
        if path.is_some() {
            annotations.insert("nginx.ingress.kubernetes.io/rewrite-target".into(), "/$2".into());
        }
        let route = json!({
            "path": path.map(|path| format!("{path}(/|$)(.*)")),
            "pathType": "ImplementationSpecific",
            "backend": {"service": {"name": self.name(service), "port": {"number": port}}},
        });
        json!({
            "apiVersion": "networking.k8s.io/v1",
            "kind": "Ingress",
            "metadata": {"name": self.name(suffix), "annotations": annotations},
            "spec": {
                "ingressClassName": self.installation.ingress_class,
                "tls": exposure.ingress_tls.as_ref().or(common.ingress_tls.as_ref()),
                "rules": [{"host": host, "http": {"paths": [route]}}],
            },
        })
    }
}

fn host_and_path(url: &str) -> (&str, Option<&str>) {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest).trim_end_matches('/');
    rest.find('/').map_or((rest, None), |slash| (&rest[..slash], Some(&rest[slash..])))
}
