//! The names of namespaces and of their entries. Every part is in lower case.

use std::fmt;

use firesteel_sql::{Result, SparkError};
use serde::{Deserialize, Serialize};

/// The name of a namespace, which Spark also calls a database or a schema. It has any number of levels.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NamespaceIdent(Vec<String>);

impl NamespaceIdent {
    /// From its levels, in any case.
    pub fn new(levels: &[impl AsRef<str>]) -> Self {
        Self(levels.iter().map(|level| level.as_ref().to_lowercase()).collect())
    }

    /// From its levels with dots between them, as it is displayed.
    pub fn parse(dotted: &str) -> Self {
        Self::new(&Vec::from_iter(dotted.split('.')))
    }

    /// Its levels, the outermost first.
    pub fn levels(&self) -> &[String] {
        &self.0
    }

    /// Whether it has one level, which is `name`.
    pub fn is(&self, name: &str) -> bool {
        self.0 == [name]
    }

    /// Its name in a catalog of one level. Refuses one that has more.
    pub fn only_level(&self) -> Result<&str> {
        let [name] = self.levels() else {
            let message = format!("A database's name has one part, unlike `{self}`.");
            return Err(SparkError::new("REQUIRES_SINGLE_PART_NAMESPACE", message));
        };
        Ok(name)
    }
}

impl fmt::Display for NamespaceIdent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}

/// The name of a table or a view in a catalog.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TableIdent {
    /// The namespace that holds it.
    pub namespace: NamespaceIdent,
    /// Its name there.
    pub name: String,
}

impl TableIdent {
    /// The namespace's levels, and then the name.
    pub fn parts(&self) -> Vec<String> {
        self.namespace.0.iter().chain([&self.name]).cloned().collect()
    }
}

impl fmt::Display for TableIdent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.parts().join("`.`"))
    }
}
