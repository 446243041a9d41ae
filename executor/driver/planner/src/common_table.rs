//! Common table expressions that a query computes once for all their uses.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion_common::Result;
use itertools::Itertools;
use tokio::sync::{Mutex, OnceCell};

use crate::fragment::Fragment;
use crate::hint::Hints;
use crate::query::Query;
use crate::tree::{Custom, Node};

/// The stored rows of each one that a query has reached, by its name.
#[derive(Default)]
pub(crate) struct CommonTables(Mutex<HashMap<String, Arc<OnceCell<Fragment>>>>);

impl Query<'_> {
    /// The rows called `name`, in the columns that this use makes. The first use runs its `input`.
    pub(crate) async fn common_table(
        &self,
        name: &str,
        input: &Node,
        Custom { arguments, made, .. }: &Custom,
    ) -> Result<Fragment> {
        let columns = made.iter().map(|(column, _)| column.clone()).collect_vec();
        let stored = Arc::clone(self.common_tables.0.lock().await.entry(name.into()).or_default());
        let compute = async || {
            let rows = self.plan(input, &Hints::default()).await?;
            self.store_partitions(rows.rename(arguments, &columns)?).await
        };
        stored.get_or_try_init(compute).await?.clone().relabel(&columns)
    }
}
