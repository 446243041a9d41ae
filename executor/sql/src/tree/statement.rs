//! The statements of a script.

use std::collections::BTreeMap;

use arrow::datatypes::Fields;

use super::Relation;

#[derive(Debug, Clone)]
pub enum Statement {
    Query(Relation),
    /// `extended` also shows the plan as it was before optimisation.
    Explain {
        query: Relation,
        extended: bool,
    },
    Describe(Relation),
    CreateView {
        name: String,
        replace: bool,
        definition: ViewDefinition,
    },
    DropView {
        name: String,
        if_exists: bool,
    },
    ShowViews,
    /// `REFRESH TABLE`: list a view's files again.
    Refresh {
        name: String,
    },
    InsertDirectory {
        target: Files,
        query: Relation,
    },
    Set {
        key: String,
        value: String,
    },
    /// `SET key`, or a bare `SET` for every setting.
    ShowSetting(Option<String>),
    /// With no key, every setting.
    Reset(Option<String>),
}

#[derive(Debug, Clone)]
pub enum ViewDefinition {
    /// With no `columns`, the query names them.
    Query { query: Relation, columns: Vec<String> },
    /// With no `schema`, the files give it.
    Files { files: Files, schema: Option<Fields> },
}

/// Files in one format. The format and the options' names are in lower case.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Files {
    pub format: String,
    pub path: String,
    pub options: BTreeMap<String, String>,
}
