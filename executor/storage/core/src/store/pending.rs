//! Work that goes on beside the thread that decodes or encodes.

use std::io;
use std::sync::LazyLock;

use datafusion_common::{DataFusionError, Result};
use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;

/// Connections have threads of their own, so a task's thread can block on them.
pub fn runtime() -> &'static Runtime {
    #[expect(clippy::expect_used, reason = "only the lack of any thread fails it")]
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(cores().min(4)).thread_name("storage").enable_all();
        builder.build().expect("cannot start the threads for storage")
    });
    &RUNTIME
}

/// How many cores this process may use.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// It has started, and stops if it is dropped.
pub struct Pending<T>(JoinHandle<io::Result<T>>);

impl<T: Send + 'static> Pending<T> {
    /// Starts work that waits and never blocks.
    pub fn start(work: impl Future<Output = io::Result<T>> + Send + 'static) -> Self {
        Self(runtime().spawn(work))
    }

    /// Starts work that blocks, on a thread of its own.
    pub fn start_blocking(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> Self {
        Self(runtime().spawn_blocking(work))
    }

    /// The outcome, once there is one.
    pub async fn done(mut self) -> io::Result<T> {
        (&mut self.0).await?
    }

    /// Blocks until there is an outcome.
    pub fn wait(self) -> io::Result<T> {
        // The caller may be within a task of another runtime, whose budget would never be renewed.
        futures::executor::block_on(tokio::task::unconstrained(self.done()))
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Runs the driver's file work away from the threads that serve its connections.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|cause| DataFusionError::ExecutionJoin(Box::new(cause)))?
}

/// The results of the work on each item, in order. It stops at the first failure.
pub fn in_parallel<I: Sync, T: Send, E: Send>(
    items: &[I],
    lanes: usize,
    work: impl Fn(&I) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let mut results: Vec<_> = items.iter().map(|_| None).collect();
    let waiting = Mutex::new(Some(items.iter().zip(&mut results)));
    let next = || waiting.lock().as_mut()?.next();
    let lane = || {
        while let Some((item, result)) = next() {
            if result.insert(work(item)).is_err() {
                waiting.lock().take();
            }
        }
    };
    std::thread::scope(|scope| {
        (1..lanes.min(items.len())).for_each(|_| drop(scope.spawn(lane)));
        lane();
    });
    results.into_iter().flatten().collect()
}
