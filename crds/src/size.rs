//! From Spark's sizes to what a pod asks of its node.

use firesteel_settings::{MIB, Setting, Settings, known, parse_size};

use crate::error::Invalid;
use crate::role::Role;
use crate::spec::{ApplicationType, SparkApplicationSpec};

const DEFAULT_OVERHEAD_FACTOR: f64 = 0.1;
const PYTHON_OVERHEAD_FACTOR: f64 = 0.4;

/// The CPU and memory of a driver's or an executor's pod.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PodSize {
    /// Spark's `cores`, which give an executor its task slots.
    pub cores: u32,
    /// The CPU request, as a Kubernetes quantity.
    pub cpu_request: String,
    /// The CPU limit, as a Kubernetes quantity, if there is one.
    pub cpu_limit: Option<String>,
    /// Spark's `memory`, without its overhead.
    pub memory_mib: u64,
    /// Spark's `memoryOverhead`.
    pub overhead_mib: u64,
    /// The memory request: memory, overhead, and what Python workers and off-heap storage are
    /// given.
    pub memory_request_mib: u64,
    /// The memory limit, which is never below the request.
    pub memory_limit_mib: u64,
}

impl PodSize {
    pub(crate) fn of(
        role: Role,
        application: &SparkApplicationSpec,
        settings: &Settings,
    ) -> Result<Self, Invalid> {
        let spec = application.role(role);
        let cores = settings.value(for_role(role, known::DRIVER_CORES, known::EXECUTOR_CORES))?;
        let cpu = |bound| settings.get(&format!("spark.kubernetes.{role}.{bound}.cores"));
        let (memory_mib, overhead_mib, other_mib) = memory(role, application.kind, settings)?;
        let memory_request_mib = memory_mib + overhead_mib + other_mib;
        let limit_error =
            |reason: String| Invalid::field(format!("spec.{role}.memoryLimit"), reason);
        let memory_limit_mib = match &spec.memory_limit {
            Some(limit) => {
                parse_size(limit, MIB).map_err(|why| limit_error(why.to_string()))? / MIB
            }
            None => memory_request_mib,
        };
        if memory_limit_mib < memory_request_mib {
            return Err(limit_error(format!(
                "is below memory plus overhead, {memory_request_mib}m"
            )));
        }
        Ok(Self {
            cores,
            cpu_request: cpu("request").map_or_else(|| cores.to_string(), str::to_owned),
            cpu_limit: cpu("limit").map(str::to_owned),
            memory_mib,
            overhead_mib,
            memory_request_mib,
            memory_limit_mib,
        })
    }

    /// The bytes that the pod's process must stay within.
    pub fn memory_limit(&self) -> u64 {
        self.memory_limit_mib.saturating_mul(MIB)
    }
}

/// In MiB: the memory, its overhead, and what is added to both.
fn memory(
    role: Role,
    kind: ApplicationType,
    settings: &Settings,
) -> Result<(u64, u64, u64), Invalid> {
    let mib = |setting| settings.value(setting).map(|bytes: u64| bytes / MIB);
    let setting = || for_role(role, known::DRIVER_MEMORY, known::EXECUTOR_MEMORY);
    let memory = mib(setting())?;
    if memory == 0 {
        return Err(settings.invalid(setting().key, "expected at least 1m").into());
    }
    let is_scripted = matches!(kind, ApplicationType::Python | ApplicationType::R);
    let factor = settings
        .given(for_role(role, known::DRIVER_OVERHEAD_FACTOR, known::EXECUTOR_OVERHEAD_FACTOR))?
        .or(settings.given(known::OVERHEAD_FACTOR)?)
        .unwrap_or(if is_scripted { PYTHON_OVERHEAD_FACTOR } else { DEFAULT_OVERHEAD_FACTOR });
    let least = mib(for_role(role, known::DRIVER_MIN_OVERHEAD, known::EXECUTOR_MIN_OVERHEAD))?;
    let overhead = settings
        .given(for_role(role, known::DRIVER_OVERHEAD, known::EXECUTOR_OVERHEAD))?
        .map_or(least.max((factor * memory as f64) as u64), |bytes| bytes / MIB);
    let added = |applies: bool, setting| match applies && role == Role::Executor {
        true => mib(setting),
        false => Ok(0),
    };
    let off_heap = added(settings.value(known::OFF_HEAP)?, known::OFF_HEAP_SIZE)?;
    Ok((memory, overhead, off_heap + added(settings.is_python(), known::PYTHON_MEMORY)?))
}

fn for_role<T>(role: Role, driver: Setting<T>, executor: Setting<T>) -> Setting<T> {
    if role == Role::Driver { driver } else { executor }
}
