//! The leaves of a query: tables, views, files, `range` and `VALUES`.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef};
use datafusion_common::{ScalarValue, TableReference};
use datafusion_expr::{Expr, LogicalPlan, TableScanBuilder, TableSource, Values};
use firesteel_functions::types::{self, same_name};
use firesteel_functions::{
    Context, Shape, StorePolicy, Typed, cast, chars, coerce, common_type_without_strings,
};
use itertools::{Itertools, izip};

use super::expression::Names;
use super::relation::check_partitions;
use super::scope::{Attribute, quote};
use super::{Analyser, Catalog, QueryView, Resolved, View, build};
use crate::plan::{LocalTable, PreviousRows, RangeTable};
use crate::tree::{Expression, Relation, Source};
use crate::{Position, Result, SparkError};

/// Puts the attributes in the table `name`, and gives them the names in `columns` if it has any.
pub fn rename(attributes: &mut [Attribute], name: &str, columns: &[String]) -> Result<()> {
    let (given, needed) = (columns.len(), attributes.len());
    if given != 0 && given != needed {
        let message = format!("`{name}` has {needed} columns, but {given} names are given.");
        return Err(SparkError::new("ASSIGNMENT_ARITY_MISMATCH", message));
    }
    for (index, attribute) in attributes.iter_mut().enumerate() {
        attribute.qualifier = Some(name.to_owned());
        if let Some(column) = columns.get(index) {
            attribute.name.clone_from(column);
        }
    }
    Ok(())
}

impl QueryView {
    /// Checks a view's query. With no `names`, the query names the columns.
    pub fn new(
        query: Relation,
        mut names: Vec<String>,
        is_temporary: bool,
        catalog: &dyn Catalog,
        context: Context,
    ) -> Result<Self> {
        let mut analyser = Analyser::new(catalog, context);
        let schema = analyser.relation(&query)?.query()?.schema;
        let (given, needed) = (names.len(), schema.fields().len());
        if names.is_empty() {
            names = schema.fields().iter().map(|field| field.name().clone()).collect();
        } else if given != needed {
            let message = format!("The view names {given} columns, but its query has {needed}.");
            return Err(SparkError::new("CREATE_VIEW_COLUMN_ARITY_MISMATCH", message));
        }
        if let Some(repeated) = names.iter().duplicates_by(|name| name.to_lowercase()).next() {
            let message = format!("The view has more than one column named `{repeated}`.");
            return Err(SparkError::new("COLUMN_ALREADY_EXISTS", message));
        }
        Ok(Self { query, context, namespace: analyser.namespace, schema, names, is_temporary })
    }

    /// The view with only these temporary views in sight, so that a later one hides none of its tables.
    pub fn seeing(mut self, temporary_views: BTreeSet<String>) -> Self {
        self.namespace.temporary_views = Some(temporary_views.into());
        self
    }

    /// The names and values of the view's columns, from those that its query gives now. As in Spark,
    /// each is found by its name, and cast in ANSI mode to the type that it had.
    fn columns_among(
        &self,
        given: Vec<Attribute>,
        view: &str,
        context: &Context,
    ) -> Result<Vec<(String, Typed)>> {
        let mut by_name = given.into_iter().rev().into_group_map_by(|it| it.name.to_lowercase());
        let find = |field: &FieldRef| {
            let name = field.name();
            by_name.get_mut(&name.to_lowercase()).and_then(Vec::pop).ok_or_else(|| {
                let message =
                    format!("The query of the view `{view}` no longer gives the column `{name}`.");
                SparkError::new("INCOMPATIBLE_VIEW_SCHEMA_CHANGE", message)
            })
        };
        let found: Vec<_> = self.schema.fields().iter().map(find).try_collect()?;
        let mut columns = Vec::new();
        for (column, field, name) in izip!(found, self.schema.fields(), &self.names) {
            let (from, to) = (&column.data_type, field.data_type());
            if self.is_temporary && !StorePolicy::Strict.allows_by_position(from, to) {
                let (from, to) = (types::sql(from), types::sql(to));
                let message = format!(
                    "The column `{name}` of the view `{view}` is {to}, and its query now gives \
                     {from}. Create the view again."
                );
                return Err(SparkError::new("CANNOT_UP_CAST_DATATYPE", message));
            }
            let value = cast(&Context { ansi: true, ..*context }, column.value(), to)?;
            columns.push((name.clone(), value));
        }
        Ok(columns)
    }
}

impl Analyser<'_> {
    pub(super) fn table(
        &mut self,
        parts: &[String],
        options: &[(String, Expression)],
        at: Position,
    ) -> Result<Resolved> {
        let missing = || {
            let message = format!("The table or view {} cannot be found.", quote(parts));
            SparkError::new("TABLE_OR_VIEW_NOT_FOUND", message)
        };
        let (name, tables) = (&parts[parts.len() - 1], &self.environment.common_tables);
        let is_named = |candidate: &str| parts.len() == 1 && same_name(candidate, name);
        if let Some((_, schema)) =
            self.environment.previous.iter().rfind(|(candidate, _)| is_named(candidate))
        {
            let mut rows = self.scan(name, Arc::new(PreviousRows(Arc::clone(schema))))?;
            return rename(&mut rows.attributes, name, &[]).map(|()| rows);
        }
        if let Some(index) = tables.iter().rposition(|table| is_named(&table.definition.name)) {
            return self.common_table(index);
        }
        let path = parts.join(".");
        let mut given = std::collections::BTreeMap::new();
        for (option, value) in options {
            let value = self.expression(value, Names::of(&[], "AS OF"))?.value;
            let Some(ScalarValue::Utf8View(Some(text))) =
                cast(&self.context, value, &types::STRING)?.constant()?
            else {
                return Err(SparkError::new(
                    "INVALID_TIME_TRAVEL_SPEC",
                    "AS OF takes a constant that is not NULL.",
                ));
            };
            given.insert(option.clone(), text);
        }
        let resolved =
            match self.catalog.view(parts, &self.namespace, given)?.ok_or_else(missing)? {
                View::Relation(relation) => self.relation(&relation)?,
                View::Query(view) => {
                    self.view(&path, &view).map_err(|error| match error.position {
                        Some(inner) if self.views.len() <= 1 => SparkError {
                            message: format!(
                                "{} (In a view that `{name}` needs, at {inner}.)",
                                error.message
                            ),
                            position: None,
                            ..error
                        }
                        .or_at(at),
                        _ => error,
                    })?
                }
            };
        resolved.aliased(name, &[])
    }

    fn view(&mut self, name: &str, view: &Arc<QueryView>) -> Result<Resolved> {
        if self.views.iter().any(|(_, outer)| Arc::ptr_eq(outer, view)) {
            let chain = self.views.iter().map(|(name, _)| name).join(" -> ");
            let message = format!("A view cannot use itself: {chain} -> {name}.");
            return Err(SparkError::new("RECURSIVE_VIEW", message));
        }
        let environment = std::mem::take(&mut self.environment);
        let context = self.context;
        self.context = Context { now: context.now, ..view.context };
        self.views.push((name.to_owned(), Arc::clone(view)));
        let namespace = std::mem::replace(&mut self.namespace, view.namespace.clone());
        let resolved = self.relation(&view.query).and_then(Resolved::visible);
        self.namespace = namespace;
        self.views.pop();
        (self.environment, self.context) = (environment, context);

        let Resolved { plan, attributes } = resolved?;
        let items = view.columns_among(attributes, name, &context)?;
        self.named_projection(plan, items)
    }

    /// Gives each value a new column.
    pub(super) fn named_projection(
        &mut self,
        input: LogicalPlan,
        items: Vec<(String, Typed)>,
    ) -> Result<Resolved> {
        let (attributes, exprs) = items
            .into_iter()
            .map(|(name, value)| {
                let attribute = self.attribute_for(&name, &value);
                let expr = value.expr.alias(&attribute.column);
                (attribute, expr)
            })
            .unzip();
        Ok(Resolved { plan: build::project(input, exprs)?, attributes })
    }

    pub(super) fn source(&mut self, Source { table, names, shape }: &Source) -> Result<Resolved> {
        let mut rows = self.scan("table", Arc::clone(table))?;
        for (index, (column, name)) in rows.attributes.iter_mut().zip(names).enumerate() {
            (column.name, column.shape) = (name.clone(), shape.part(index));
        }
        // Other programs may have stored a `CHAR` without its padding.
        if !(table.as_ref() as &dyn std::any::Any).is::<LocalTable>() {
            self.reads_tables = true;
            let mut padded = Vec::new();
            for column in &mut rows.attributes {
                if let Some(value) = chars::padded_on_read(column.value())? {
                    column.column = self.column_name(&column.name);
                    padded.push(value.expr.alias(&column.column));
                }
            }
            rows.plan = build::extend(rows.plan, padded)?;
        }
        let Some(files) = rows.attributes.get_mut(names.len()) else { return Ok(rows) };
        (files.name, files.hidden) = (super::scope::FILE_METADATA.to_owned(), true);
        if self.shows_files { Ok(rows) } else { rows.visible() }
    }

    /// The table function `collations`, which lists the only collation, `UTF8_BINARY`.
    pub(super) fn collations(&mut self) -> Result<Resolved> {
        const COLUMNS: [(&str, Option<&str>); 9] = [
            ("CATALOG", Some("SYSTEM")),
            ("SCHEMA", Some("BUILTIN")),
            ("NAME", Some("UTF8_BINARY")),
            ("LANGUAGE", None),
            ("COUNTRY", None),
            ("ACCENT_SENSITIVITY", Some("ACCENT_SENSITIVE")),
            ("CASE_SENSITIVITY", Some("CASE_SENSITIVE")),
            ("PAD_ATTRIBUTE", Some("NO_PAD")),
            ("ICU_VERSION", None),
        ];
        self.named_projection(
            build::one_row(),
            COLUMNS.map(|(name, value)| (name.to_owned(), Typed::literal(value))).into(),
        )
    }

    pub(super) fn scan(&mut self, name: &str, source: Arc<dyn TableSource>) -> Result<Resolved> {
        // DataFusion takes two scans of one name for the same.
        let scan =
            TableScanBuilder::new(TableReference::bare(self.column_name(name)), source).build()?;
        let item = |(qualifier, field): (_, &FieldRef)| {
            let column = Expr::Column((qualifier, field).into());
            (
                field.name().clone(),
                Typed::new(column, field.data_type().clone(), field.is_nullable()),
            )
        };
        let items: Vec<_> = scan.projected_schema.iter().map(item).collect();
        self.nodes += items.len();
        self.named_projection(LogicalPlan::TableScan(scan), items)
    }

    pub(super) fn range(&mut self, arguments: &[Expression]) -> Result<Resolved> {
        let invalid = |problem: &str| {
            let message = format!("range([start,] end [, step [, partitions]]) {problem}.");
            SparkError::new("INVALID_PARAMETER_VALUE", message)
        };
        let mut numbers = Vec::new();
        for argument in self.expressions(arguments, Names::of(&[], "range"))? {
            match cast(&self.context, argument.value, &DataType::Int64)?.constant()? {
                Some(ScalarValue::Int64(Some(number))) => numbers.push(number),
                _ => return Err(invalid("takes constants that are not NULL")),
            }
        }
        let (start, end, step, partitions) = match numbers[..] {
            [_, _, 0, ..] => return Err(invalid("cannot have a step of 0")),
            [end] => (0, end, 1, None),
            [start, end] => (start, end, 1, None),
            [start, end, step] => (start, end, step, None),
            [start, end, step, count @ (1..)] => (start, end, step, Some(count as usize)),
            [_, _, _, _] => return Err(invalid("needs at least one partition")),
            _ => return Err(invalid("takes one to four arguments")),
        };
        partitions.map_or(Ok(()), check_partitions)?;
        self.scan("range", Arc::new(RangeTable { start, end, step, partitions }))
    }

    pub(super) fn values(&mut self, rows: &[Vec<Expression>]) -> Result<Resolved> {
        let invalid = |condition: &str, at: Position, message: String| {
            at.error(format!("INVALID_INLINE_TABLE.{condition}"), message)
        };
        let width = rows[0].len();
        let mut columns = vec![Vec::new(); width];
        for row in rows {
            if row.len() != width {
                let message = format!("This row has {} values, not {width}.", row.len());
                let at = row.first().map_or(Position::NOWHERE, |cell| cell.at);
                return Err(invalid("NUM_COLUMNS_MISMATCH", at, message));
            }
            for (column, cell) in columns.iter_mut().zip(row) {
                column.push((cell.at, self.expression(cell, Names::of(&[], "VALUES"))?.value));
            }
        }
        let mut values = vec![Vec::new(); rows.len()];
        let (mut attributes, mut fields) = (Vec::new(), Vec::new());
        for (index, column) in columns.into_iter().enumerate() {
            let name = format!("col{}", index + 1);
            let types: Vec<_> =
                column.iter().map(|cell| cell.1.data_type.clone()).unique().collect();
            let to = common_type_without_strings(&self.context, &types).ok_or_else(|| {
                let message = format!("The values of `{name}` have no common type.");
                invalid("INCOMPATIBLE_TYPES_IN_INLINE_TABLE", column[0].0, message)
            })?;
            let (shape, mut nullable) = (
                Shape::common(column.iter().map(|(_, cell)| (&cell.shape, &cell.data_type))),
                false,
            );
            for (row, (at, cell)) in values.iter_mut().zip(column) {
                let value = coerce(&self.context, cell, &to)?.constant()?.ok_or_else(|| {
                    let message = "VALUES takes only constants.".to_owned();
                    invalid("CANNOT_EVALUATE_EXPRESSION_IN_INLINE_TABLE", at, message)
                })?;
                nullable |= value.is_null();
                row.push(Expr::Literal(value, None));
            }
            let attribute = Attribute { shape, ..self.attribute(&name, &to) };
            fields.push((attribute.column.clone(), to, nullable));
            attributes.push(attribute);
        }
        let plan = LogicalPlan::Values(Values { schema: build::schema(fields)?, values });
        Ok(Resolved { plan, attributes })
    }
}
