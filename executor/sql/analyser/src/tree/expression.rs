//! Unresolved expressions.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef};
use datafusion_common::ScalarValue;
use firesteel_functions::{Shape, StorePolicy};

use super::{PythonFunction, Relation};
use crate::Position;

/// An expression whose names and types have not been resolved.
#[derive(Debug, Clone)]
pub struct Expression {
    /// What it computes.
    pub kind: ExpressionKind,
    /// Where it stands in the statement's text, for errors.
    pub at: Position,
}

/// The kinds of [`Expression`].
#[derive(Debug, Clone)]
pub enum ExpressionKind {
    /// A constant.
    Literal(ScalarValue),
    /// Such as `DATE '2020-01-02'`, whose value can depend on the session's time zone.
    TypedLiteral {
        /// The type that stands before the string.
        data_type: DataType,
        /// The string, without its quotes.
        text: String,
    },
    /// A column, with any qualifiers before it and any struct fields after it.
    Name(Vec<String>),
    /// `df.name`, or with no parts `df["*"]`.
    OfFrame {
        /// The number by which the client knows the DataFrame.
        plan_id: i64,
        /// The column's name, with any qualifier before it and any struct fields after it.
        parts: Vec<String>,
    },
    /// The input's column at this index, counted from 0 among those that `*` gives.
    Column(usize),
    /// A value that replaces the input's column at this index, and keeps its name and identity.
    Replacing(usize, Box<Expression>),
    /// Every column whose name matches the pattern, as from `colRegex`.
    Regex(String),
    /// A value with the metadata, or also the nullability, that a program has declared.
    Declared {
        /// The value, which does not change.
        value: Box<Expression>,
        /// The column's metadata, as a JSON object.
        metadata: Option<Arc<str>>,
        /// If set, the nullability of the value and of its parts.
        shape: Option<Shape>,
    },
    /// A value that is made to fit a table's column.
    Assigned(Box<Assignment>),
    /// A condition that raises an error wherever it is evaluated.
    Failure {
        /// The error's condition.
        condition: &'static str,
        /// The error's message.
        message: &'static str,
    },
    /// `(a, b) -> body`, as an argument of a function such as `transform`.
    Lambda {
        /// The names of its parameters.
        parameters: Vec<String>,
        /// What it computes from them.
        body: Box<Expression>,
    },
    /// `name => value`
    Named {
        /// The name of the function's parameter.
        name: String,
        /// The argument.
        value: Box<Expression>,
    },
    /// `withField`, or with no value `dropFields`.
    UpdateField {
        /// The struct to change.
        base: Box<Expression>,
        /// The field's name, after those of the structs that hold it.
        path: Vec<String>,
        /// The field's new value, or `None` to drop the field.
        value: Option<Box<Expression>>,
    },
    /// `TABLE(query)`, as an argument of a table function.
    TableArgument(Box<TableArgument>),
    /// `*`, `t.*` or `* EXCEPT (a, b)`.
    Star {
        /// The table or struct before the star, or empty for all columns.
        qualifier: Vec<String>,
        /// The dotted names to leave out.
        except: Vec<Vec<String>>,
    },
    /// `value AS name`, or `value AS (a, b)`.
    Alias {
        /// The value to name.
        value: Box<Expression>,
        /// Its names. Only a generator takes more than one.
        names: Vec<String>,
    },
    /// A function, or an operator under the name of its function (`+`, `isnull`, `like`).
    Call(Box<Call>),
    /// A chain of `AND` or of `OR`. It is flat, so that a long chain is not a deep tree.
    Logical {
        /// What joins the operands.
        operator: Logical,
        /// The conditions, in the order that they are tested.
        operands: Vec<Expression>,
    },
    /// `CAST` or `TRY_CAST`.
    Cast {
        /// The value to convert.
        value: Box<Expression>,
        /// The type to convert it to.
        to: DataType,
        /// Whether a value that does not fit gives NULL in every mode, as in `TRY_CAST`.
        or_null: bool,
    },
    /// `CASE WHEN … THEN … ELSE … END`.
    Case {
        /// Each condition with its result, in the order that they are tested.
        branches: Vec<(Expression, Expression)>,
        /// The result if no condition is true. Without one it is NULL.
        otherwise: Option<Box<Expression>>,
    },
    /// `base[index]`, or `base.index` after anything but a name.
    Extract {
        /// The array, map or struct.
        base: Box<Expression>,
        /// The element's index, the map's key or the field's name.
        index: Box<Expression>,
    },
    /// The value of a query that has one column and at most one row.
    ScalarSubquery(Box<Relation>),
    /// `EXISTS (query)`.
    Exists(Box<Relation>),
    /// `value IN (query)`, or `(a, b) IN (query)`.
    InSubquery {
        /// What is looked for: a value for each of the query's columns.
        values: Vec<Expression>,
        /// The rows to look in.
        query: Box<Relation>,
    },
}

/// A value on its way into a table's column, or into a part of one.
#[derive(Debug, Clone)]
pub struct Assignment {
    /// The value to store.
    pub value: Expression,
    /// The column as the table declares it, with lengths and `NOT NULL`.
    pub column: FieldRef,
    /// How errors name the column.
    pub path: String,
    /// Which casts are allowed, as `spark.sql.storeAssignmentPolicy` says.
    pub policy: StorePolicy,
    /// How the fields of its structs are paired with the column's.
    pub fields: FieldMatch,
}

/// How a query's columns, or the fields of its structs, are paired with a table's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FieldMatch {
    /// The first with the first, and so on. The counts must be equal.
    Position,
    /// By name. Each of the table's must be given.
    Name,
    /// By name. One of the table's that is not given is NULL.
    NameOrNull,
    /// By position if they are named `col1`, `col2` and so on, as those of `struct(1, 2)` are.
    NameUnlessGenerated,
}

impl From<Assignment> for Expression {
    fn from(assignment: Assignment) -> Self {
        ExpressionKind::Assigned(assignment.into()).into()
    }
}

/// A query whose rows are passed to a table function.
#[derive(Debug, Clone)]
pub struct TableArgument {
    /// The rows.
    pub query: Relation,
    /// The keys of `PARTITION BY`, or none for `WITH SINGLE PARTITION`. With `None`, rows stay in
    /// the partitions that they are in.
    pub partition_by: Option<Vec<Expression>>,
    /// The order in which the function gets the rows of a partition.
    pub order_by: Vec<SortKey>,
}

/// The operator of a chain of conditions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Logical {
    /// True if every operand is.
    And,
    /// True if any operand is.
    Or,
}

/// A call of a scalar, aggregate, window or table function, with its clauses.
#[derive(Debug, Clone, Default)]
pub struct Call {
    /// The function's name, in lower case.
    pub name: String,
    /// The arguments, in the order that they were written.
    pub arguments: Vec<Expression>,
    /// Whether `DISTINCT` stands before the arguments.
    pub distinct: bool,
    /// The condition of `FILTER (WHERE …)`.
    pub filter: Option<Expression>,
    /// True for `IGNORE NULLS`, false for `RESPECT NULLS`, and `None` if neither is written.
    pub ignore_nulls: Option<bool>,
    /// The key of `WITHIN GROUP (ORDER BY …)`.
    pub within_group: Option<SortKey>,
    /// The window after `OVER`.
    pub over: Option<Window>,
    /// A Python function to call in place of any function of that name.
    pub python: Option<Arc<PythonFunction>>,
}

/// What follows `OVER`.
#[derive(Debug, Clone)]
pub enum Window {
    /// The name of a window that a `WINDOW` clause defines.
    Named(String),
    /// A window that is written out in parentheses.
    Inline(Box<WindowSpec>),
}

/// Which rows a window function sees, and in what order.
#[derive(Debug, Clone)]
pub struct WindowSpec {
    /// The keys of `PARTITION BY`. With none, all rows are one partition.
    pub partition_by: Vec<Expression>,
    /// The keys of `ORDER BY`.
    pub order_by: Vec<SortKey>,
    /// The frame, or `None` for the function's default.
    pub frame: Option<Frame>,
}

/// The rows around the current one that a window function sees: `ROWS BETWEEN start AND end`.
#[derive(Debug, Clone)]
pub struct Frame {
    /// `ROWS`, as opposed to `RANGE`.
    pub rows: bool,
    /// The first row of the frame.
    pub start: Bound,
    /// The last row of the frame, which is included.
    pub end: Bound,
}

/// One end of a frame. A missing distance is `UNBOUNDED`.
#[derive(Debug, Clone)]
pub enum Bound {
    /// So far before the current row.
    Preceding(Option<Expression>),
    /// The current row. In a `RANGE` frame, the rows that sort equal to it count too.
    CurrentRow,
    /// So far after the current row.
    Following(Option<Expression>),
}

/// One key of an `ORDER BY`.
#[derive(Debug, Clone)]
pub struct SortKey {
    /// The value to sort by.
    pub value: Expression,
    /// `ASC`, as opposed to `DESC`.
    pub ascending: bool,
    /// `NULLS FIRST`, as opposed to `NULLS LAST`.
    pub nulls_first: bool,
}

impl ExpressionKind {
    /// Makes it an expression whose errors point to `at`.
    pub fn at(self, at: Position) -> Expression {
        Expression { kind: self, at }
    }
}

impl From<ExpressionKind> for Expression {
    fn from(kind: ExpressionKind) -> Self {
        kind.at(Position::NOWHERE)
    }
}

impl Expression {
    /// A constant. A string gets the Arrow type that the engine uses for strings.
    pub fn literal(value: impl Into<ScalarValue>) -> Self {
        match value.into() {
            ScalarValue::Utf8(text) => ExpressionKind::Literal(ScalarValue::Utf8View(text)).into(),
            other => ExpressionKind::Literal(other).into(),
        }
    }

    /// The input's column at `index`, counted from 0.
    pub fn column(index: usize) -> Self {
        ExpressionKind::Column(index).into()
    }

    /// `CAST(self AS to)`.
    pub fn cast(self, to: &DataType) -> Self {
        let at = self.at;
        ExpressionKind::Cast { value: self.into(), to: to.clone(), or_null: false }.at(at)
    }

    /// A call with no clauses of the function `name`, which must be in lower case.
    pub fn call(name: &str, arguments: Vec<Self>, at: Position) -> Self {
        let call = Call { name: name.to_owned(), arguments, ..Call::default() };
        ExpressionKind::Call(Box::new(call)).at(at)
    }

    /// A string constant that stands at `at`.
    pub fn string(text: impl Into<String>, at: Position) -> Self {
        ExpressionKind::Literal(ScalarValue::Utf8View(Some(text.into()))).at(at)
    }

    /// `*`, with no qualifier and no `EXCEPT`.
    pub fn star(at: Position) -> Self {
        ExpressionKind::Star { qualifier: Vec::new(), except: Vec::new() }.at(at)
    }

    /// The name, if this is one with no qualifier.
    pub fn as_bare_name(&self) -> Option<&str> {
        match &self.kind {
            ExpressionKind::Name(parts) if parts.len() == 1 => Some(&parts[0]),
            _ => None,
        }
    }

    /// `self AS name`.
    pub fn aliased(self, name: impl Into<String>) -> Self {
        let at = self.at;
        ExpressionKind::Alias { value: Box::new(self), names: vec![name.into()] }.at(at)
    }

    /// The names that `AS` has given it, or none.
    pub fn aliases(&self) -> &[String] {
        match &self.kind {
            ExpressionKind::Alias { names, .. } => names,
            ExpressionKind::Declared { value, .. } => value.aliases(),
            _ => &[],
        }
    }

    /// The value of `name => value`, or else the expression itself.
    pub fn without_keyword(&self) -> &Self {
        if let ExpressionKind::Named { value, .. } = &self.kind { value } else { self }
    }

    /// The values of `(a, b)`, or else this one value.
    pub fn into_row(self) -> Vec<Self> {
        match self.kind {
            ExpressionKind::Call(call) if call.name == "struct" => call.arguments,
            _ => vec![self],
        }
    }
}

impl SortKey {
    /// Spark's default order: ascending, with nulls first.
    pub fn ascending(value: Expression) -> Self {
        Self { value, ascending: true, nulls_first: true }
    }
}
