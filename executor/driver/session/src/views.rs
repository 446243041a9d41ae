//! Creating views, and keeping the temporary ones.

use std::collections::BTreeMap;
use std::sync::Arc;

use firesteel_sql::tree::{IfExists, Lifetime, ObjectKind, Relation, RelationKind, ViewDefinition};
use firesteel_sql::{Frame, QueryView, Result, SparkError};

use crate::Run;
use crate::names::Definition;
use crate::names::{Binding, Ident};
use firesteel_catalog::{Entry, TableIdent, TableMetadata, already_exists};

/// By name, in lower case.
pub(crate) type TemporaryViews = BTreeMap<String, TemporaryView>;

#[derive(Clone)]
pub(crate) struct TemporaryView {
    /// As the program spelt it.
    pub name: String,
    pub definition: Definition,
}

/// The error of a statement for tables that is aimed at a view.
pub(crate) fn expects_table(statement: &str, name: &[String]) -> SparkError {
    let message = format!("{statement} expects a table, but `{}` is a view.", name.join("`.`"));
    SparkError::new("EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", message)
}

/// Refuses `ALTER TABLE` of a view, and `ALTER VIEW` of a table.
pub(crate) fn check_altered(
    name: &[String],
    kind: ObjectKind,
    definition: &Definition,
) -> Result<()> {
    let (condition, found) = match (kind, definition.table()) {
        (ObjectKind::View, Some(_)) => ("EXPECT_VIEW_NOT_TABLE.USE_ALTER_TABLE", "table"),
        (ObjectKind::Table, None) => ("EXPECT_TABLE_NOT_VIEW.USE_ALTER_VIEW", "view"),
        _ => return Ok(()),
    };
    let message =
        format!("`{}` is a {found}. Use ALTER {}.", name.join("`.`"), found.to_uppercase());
    Err(SparkError::new(condition, message))
}

impl Run<'_> {
    /// Nothing in `work` may use the session. `ident` only chooses the session's or the global ones.
    pub(crate) fn temporary_views<T>(
        &self,
        ident: &Ident,
        work: impl FnOnce(&mut TemporaryViews) -> T,
    ) -> T {
        match ident {
            Ident::Global(_) => work(&mut self.session.application.global_views.lock()),
            _ => work(&mut self.session.state.lock().views),
        }
    }

    fn view_ident(&self, name: &[String], lifetime: Lifetime) -> Result<Ident> {
        match (name, lifetime) {
            (_, Lifetime::Catalog) => self.table_ident(name).map(Ident::Catalog),
            ([name], Lifetime::Session) => Ok(Ident::Temporary(name.to_lowercase())),
            ([name], Lifetime::Global) => Ok(Ident::Global(name.to_lowercase())),
            _ => Err(SparkError::new(
                "TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS",
                "A temporary view's name has one part.",
            )),
        }
    }

    /// `CREATE VIEW`
    pub(crate) fn create_view(
        &self,
        name: &[String],
        lifetime: Lifetime,
        if_exists: IfExists,
        definition: ViewDefinition,
    ) -> Result<()> {
        let ident = self.view_ident(name, lifetime)?;
        let definition = match definition {
            ViewDefinition::Query { query, columns } => {
                self.query_view(&ident, if_exists, query, columns)?
            }
            ViewDefinition::DataSource { files, schema } => {
                let handle = self.view_handle(TableMetadata::of(files, schema));
                self.rows_of(&handle).map(|_| Definition::SourceView(handle))?
            }
        };
        self.store_view(name, &ident, if_exists, definition)
    }

    /// `ALTER VIEW … AS`
    pub(crate) fn redefine_view(&self, name: &[String], query: Relation) -> Result<()> {
        let (ident, old) = self.find(name)?;
        check_altered(name, ObjectKind::View, &old)?;
        let definition = self.query_view(&ident, IfExists::Replace, query, Vec::new())?;
        self.store_view(name, &ident, IfExists::Replace, definition)
    }

    /// Fails if the view's query no longer holds. As in Spark, such a view is neither renamed nor
    /// overwritten by a table.
    pub(crate) fn require_readable(&self, view: &TableIdent) -> Result<()> {
        self.analyse(RelationKind::Table(view.parts()).into()).map(drop)
    }

    /// Gives a DataFrame a name.
    pub fn create_frame_view(
        &self,
        name: &[String],
        lifetime: Lifetime,
        if_exists: IfExists,
        frame: Arc<Frame>,
    ) -> Result<()> {
        let ident = self.view_ident(name, lifetime)?;
        self.store_view(name, &ident, if_exists, Definition::FrameView(frame))
    }

    fn query_view(
        &self,
        ident: &Ident,
        if_exists: IfExists,
        query: Relation,
        columns: Vec<String>,
    ) -> Result<Definition> {
        let is_temporary = !matches!(ident, Ident::Catalog(_));
        let (view, bindings) =
            self.noting_names(|| QueryView::new(query, columns, is_temporary, self, self.context))?;
        let is_table = |ident: &Ident| match ident {
            Ident::Catalog(ident) => Ok(self.load(ident)?.is_some_and(|it| it.table().is_some())),
            _ => Ok::<_, SparkError>(false),
        };
        let uses_itself = bindings.iter().any(|binding| binding.ident == *ident);
        if if_exists == IfExists::Replace && uses_itself && !is_table(ident)? {
            let message = "A view cannot use itself, directly or through other views.";
            return Err(SparkError::new("RECURSIVE_VIEW", message));
        }
        let is_temporary = |binding: &&Binding| !matches!(binding.ident, Ident::Catalog(_));
        if let (Ident::Catalog(ident), Some(used)) = (ident, bindings.iter().find(is_temporary)) {
            let message = format!(
                "The view {ident} cannot use the temporary view `{}`. Make both temporary, or neither.",
                used.name.join("`.`")
            );
            return Err(SparkError::new("INVALID_TEMP_OBJ_REFERENCE", message));
        }
        let temporary = bindings.into_iter().filter_map(|binding| match binding.ident {
            Ident::Temporary(name) => Some(name),
            _ => None,
        });
        Ok(Definition::QueryView(view.seeing(temporary.collect()).into()))
    }

    fn store_view(
        &self,
        name: &[String],
        ident: &Ident,
        if_exists: IfExists,
        definition: Definition,
    ) -> Result<()> {
        let is_replaced = match ident {
            Ident::Catalog(ident) => {
                let Definition::QueryView(view) = definition else {
                    let message = "Only a temporary view can take USING. Create a table instead.";
                    return Err(SparkError::new("PARSE_SYNTAX_ERROR", message));
                };
                self.change_entry(ident, |claim| match (claim.entry(), if_exists) {
                    (Some(_), IfExists::Keep) => Ok(false),
                    (Some(_), IfExists::Fail) => Err(already_exists(ident)),
                    (Some(Entry::Table(_)), _) => Err(SparkError::new(
                        "EXPECT_VIEW_NOT_TABLE.NO_ALTERNATIVE",
                        format!("{ident} is a table, which a view cannot replace. Drop it first."),
                    )),
                    (old, _) => claim.store(Some(Entry::View(view))).map(|()| old.is_some()),
                })?
            }
            Ident::Temporary(key) | Ident::Global(key) => self.temporary_views(ident, |views| {
                if if_exists != IfExists::Replace && views.contains_key(key) {
                    let message = format!("The temporary view `{key}` already exists.");
                    return Err(SparkError::new("TEMP_TABLE_OR_VIEW_ALREADY_EXISTS", message));
                }
                let name = name.last().cloned().unwrap_or_default();
                Ok(views.insert(key.clone(), TemporaryView { name, definition }).is_some())
            })?,
        };
        if is_replaced {
            self.session.uncache_table(ident);
        }
        Ok(())
    }

    /// Drops a temporary view with its cache, and says whether there was one.
    pub fn drop_temporary_view(&self, name: &str, lifetime: Lifetime) -> Result<bool> {
        let ident = self.view_ident(&[name.to_owned()], lifetime)?;
        let dropped = self.temporary_views(&ident, |views| views.remove(&name.to_lowercase()));
        self.session.uncache_table(&ident);
        if let Some(TemporaryView { definition: Definition::FrameView(frame), .. }) = &dropped {
            self.session.uncache(Some(frame));
        }
        Ok(dropped.is_some())
    }
}
