//! Unresolved expressions.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef};
use datafusion_common::ScalarValue;
use firesteel_functions::{Shape, StorePolicy};

use super::{PythonFunction, Relation};
use crate::Position;

#[derive(Debug, Clone)]
pub struct Expression {
    pub kind: ExpressionKind,
    pub at: Position,
}

#[derive(Debug, Clone)]
pub enum ExpressionKind {
    Literal(ScalarValue),
    /// Such as `DATE '2020-01-02'`, whose value can depend on the session's time zone.
    TypedLiteral {
        data_type: DataType,
        text: String,
    },
    /// A column, with any qualifiers before it and any struct fields after it.
    Name(Vec<String>),
    /// `df.name`, or with no parts `df["*"]`.
    OfFrame {
        plan_id: i64,
        parts: Vec<String>,
    },
    /// The input's column at this place.
    Column(usize),
    /// A value that takes the place of that column, with its name and identity.
    Replacing(usize, Box<Expression>),
    /// The columns whose names match.
    Regex(String),
    /// A value with the metadata, or also the nullability, that a program has declared.
    Declared {
        value: Box<Expression>,
        metadata: Option<Arc<str>>,
        shape: Option<Shape>,
    },
    Assigned(Box<Assignment>),
    Lambda {
        parameters: Vec<String>,
        body: Box<Expression>,
    },
    /// `name => value`
    Named {
        name: String,
        value: Box<Expression>,
    },
    /// `withField`, or with no value `dropFields`.
    UpdateField {
        base: Box<Expression>,
        path: Vec<String>,
        value: Option<Box<Expression>>,
    },
    TableArgument(Box<TableArgument>),
    Star {
        qualifier: Vec<String>,
        except: Vec<Vec<String>>,
    },
    /// Only a generator takes more than one name.
    Alias {
        value: Box<Expression>,
        names: Vec<String>,
    },
    /// A function, or an operator under the name of its function (`+`, `isnull`, `like`).
    Call(Box<Call>),
    /// Flat, so that a long chain is not a deep tree.
    Logical {
        operator: Logical,
        operands: Vec<Expression>,
    },
    Cast {
        value: Box<Expression>,
        to: DataType,
        or_null: bool,
    },
    Case {
        branches: Vec<(Expression, Expression)>,
        otherwise: Option<Box<Expression>>,
    },
    /// `base[index]`, or `base.index` after anything but a name.
    Extract {
        base: Box<Expression>,
        index: Box<Expression>,
    },
    ScalarSubquery(Box<Relation>),
    Exists(Box<Relation>),
    InSubquery {
        values: Vec<Expression>,
        query: Box<Relation>,
    },
}

/// A value on its way into a table's column, or into a part of one.
#[derive(Debug, Clone)]
pub struct Assignment {
    pub value: Expression,
    /// As the table declares it, with lengths and `NOT NULL`.
    pub column: FieldRef,
    /// How errors name the column.
    pub path: String,
    pub policy: StorePolicy,
    pub fields: FieldMatch,
}

/// How a query's columns, or the fields of its structs, are paired with a table's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FieldMatch {
    Position,
    /// Each of the table's must be given.
    Name,
    /// One that is not given is NULL.
    NameOrNull,
    /// By position if they are named `col1`, `col2` and so on, as those of `struct(1, 2)` are.
    NameUnlessGenerated,
}

impl From<Assignment> for Expression {
    fn from(assignment: Assignment) -> Self {
        ExpressionKind::Assigned(assignment.into()).into()
    }
}

#[derive(Debug, Clone)]
pub struct TableArgument {
    pub query: Relation,
    /// Empty for a single partition.
    pub partition_by: Option<Vec<Expression>>,
    pub order_by: Vec<SortKey>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Logical {
    And,
    Or,
}

#[derive(Debug, Clone, Default)]
pub struct Call {
    /// In lower case.
    pub name: String,
    pub arguments: Vec<Expression>,
    pub distinct: bool,
    pub filter: Option<Expression>,
    pub ignore_nulls: Option<bool>,
    pub within_group: Option<SortKey>,
    pub over: Option<Window>,
    /// In place of a function of that name.
    pub python: Option<Arc<PythonFunction>>,
}

#[derive(Debug, Clone)]
pub enum Window {
    Named(String),
    Inline(Box<WindowSpec>),
}

#[derive(Debug, Clone)]
pub struct WindowSpec {
    pub partition_by: Vec<Expression>,
    pub order_by: Vec<SortKey>,
    pub frame: Option<Frame>,
}

#[derive(Debug, Clone)]
pub struct Frame {
    /// `ROWS`, as opposed to `RANGE`.
    pub rows: bool,
    pub start: Bound,
    pub end: Bound,
}

/// One end of a frame. A missing distance is `UNBOUNDED`.
#[derive(Debug, Clone)]
pub enum Bound {
    Preceding(Option<Expression>),
    CurrentRow,
    Following(Option<Expression>),
}

#[derive(Debug, Clone)]
pub struct SortKey {
    pub value: Expression,
    pub ascending: bool,
    pub nulls_first: bool,
}

impl ExpressionKind {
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
    pub fn literal(value: impl Into<ScalarValue>) -> Self {
        match value.into() {
            ScalarValue::Utf8(text) => ExpressionKind::Literal(ScalarValue::Utf8View(text)).into(),
            other => ExpressionKind::Literal(other).into(),
        }
    }

    pub fn column(index: usize) -> Self {
        ExpressionKind::Column(index).into()
    }

    pub fn cast(self, to: &DataType) -> Self {
        let at = self.at;
        ExpressionKind::Cast { value: self.into(), to: to.clone(), or_null: false }.at(at)
    }

    pub fn call(name: &str, arguments: Vec<Self>, at: Position) -> Self {
        let call = Call { name: name.to_owned(), arguments, ..Call::default() };
        ExpressionKind::Call(Box::new(call)).at(at)
    }

    pub fn string(text: impl Into<String>, at: Position) -> Self {
        ExpressionKind::Literal(ScalarValue::Utf8View(Some(text.into()))).at(at)
    }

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

    pub fn aliased(self, name: impl Into<String>) -> Self {
        let at = self.at;
        ExpressionKind::Alias { value: Box::new(self), names: vec![name.into()] }.at(at)
    }

    pub fn aliases(&self) -> &[String] {
        match &self.kind {
            ExpressionKind::Alias { names, .. } => names,
            ExpressionKind::Declared { value, .. } => value.aliases(),
            _ => &[],
        }
    }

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
    pub fn ascending(value: Expression) -> Self {
        Self { value, ascending: true, nulls_first: true }
    }
}
