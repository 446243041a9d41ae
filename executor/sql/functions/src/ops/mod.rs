//! Operators, and the other expressions that have a syntax of their own.

pub(crate) mod arithmetic;
mod nested;
mod numeric;
mod predicate;
mod temporal;

use arrow::datatypes::DataType;
use datafusion_common::Result;
pub use nested::{as_field, field, field_at, subscript};
pub use predicate::{
    UnknownAsFalse, between, case, condition, failure, in_list, is_not_null, is_null, like,
    normalize, only_row,
};
pub(crate) use predicate::{normalized, with_one_nan};
pub(crate) use temporal::moved;

use crate::error::refuse;
use crate::interval::IntervalType;
use crate::registry::Family;
use crate::{Context, Typed, types};

pub(crate) const FAMILIES: &[Family] =
    &[arithmetic::FAMILY, numeric::FAMILY, temporal::FAMILY, predicate::FAMILY, nested::FAMILY];

/// An operator between two operands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BinaryOp {
    /// `a + b`
    Add,
    /// `a - b`
    Subtract,
    /// `a * b`
    Multiply,
    /// `a / b`, which gives a double for two integers.
    Divide,
    /// `a div b`, which gives a `BIGINT`.
    IntegerDivide,
    /// `a % b`, which has the sign of `a`.
    Remainder,
    /// `a & b`
    BitAnd,
    /// `a | b`
    BitOr,
    /// `a ^ b`
    BitXor,
    /// `a << b`
    ShiftLeft,
    /// `a >> b`, which keeps the sign.
    ShiftRight,
    /// `a >>> b`, which fills with zeros.
    ShiftRightUnsigned,
    /// `a = b`
    Eq,
    /// `a < b`
    Lt,
    /// `a <= b`
    LtEq,
    /// `a > b`
    Gt,
    /// `a >= b`
    GtEq,
    /// `a <=> b`, for which two nulls are equal.
    NullSafeEq,
    /// `a AND b`
    And,
    /// `a OR b`
    Or,
}

impl BinaryOp {
    fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::IntegerDivide => "div",
            Self::Remainder => "%",
            Self::BitAnd => "&",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::ShiftLeft => "<<",
            Self::ShiftRight => ">>",
            Self::ShiftRightUnsigned => ">>>",
            Self::Eq => "=",
            Self::Lt => "<",
            Self::LtEq => "<=",
            Self::Gt => ">",
            Self::GtEq => ">=",
            Self::NullSafeEq => "<=>",
            Self::And => "AND",
            Self::Or => "OR",
        }
    }

    /// The column name that Spark generates for the operation, from its operands' names and types.
    pub fn display(self, [left, right]: [&str; 2], types: [&DataType; 2]) -> String {
        let (symbol, adds) = (self.symbol(), self == Self::Add);
        match (types[0], IntervalType::of(types[1])) {
            _ if !adds && self != Self::Subtract => {}
            (DataType::Date32, None) if types[1].is_integer() => {
                return format!("{}({left}, {right})", if adds { "date_add" } else { "date_sub" });
            }
            (DataType::Date32, Some(IntervalType::DAYS)) => {
                let days = format!("extractansiintervaldays({right})");
                return format!(
                    "date_add({left}, {})",
                    if adds { days } else { format!("(- {days})") }
                );
            }
            (DataType::Date32 | DataType::Timestamp(..), Some(_)) => {
                return format!("{left} {symbol} {right}");
            }
            _ => {}
        }
        format!("({left} {symbol} {right})")
    }

    fn mismatch<T>(self, left: &DataType, right: &DataType) -> Result<T> {
        let condition = match left == right {
            true => "DATATYPE_MISMATCH.BINARY_OP_WRONG_TYPE",
            false => "DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES",
        };
        refuse(
            condition,
            format!(
                "`{}` cannot take {} and {}.",
                self.symbol(),
                types::sql(left),
                types::sql(right)
            ),
        )
    }
}

/// An operator before one operand.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UnaryOp {
    /// `-a`
    Minus,
    /// `+a`
    Plus,
    /// `~a`
    BitNot,
    /// `NOT a`
    Not,
}

impl UnaryOp {
    /// The column name that Spark generates for the operation, from its operand's name.
    pub fn display(self, operand: &str) -> String {
        match self {
            Self::Minus => format!("(- {operand})"),
            Self::Plus => format!("(+ {operand})"),
            Self::BitNot => format!("~{operand}"),
            Self::Not => format!("(NOT {operand})"),
        }
    }
}

/// `left op right`, with Spark's implicit casts and result type. Fails with `DATATYPE_MISMATCH` if
/// the operator does not take these types.
pub fn binary(context: &Context, op: BinaryOp, left: Typed, right: Typed) -> Result<Typed> {
    use BinaryOp::*;
    match op {
        Add | Subtract | Multiply | Divide | IntegerDivide | Remainder => {
            arithmetic::build(context, context.rules(), op, left, right)
        }
        BitAnd | BitOr | BitXor => arithmetic::bitwise(context, op, left, right),
        ShiftLeft => context.call("shiftleft", [left, right]),
        ShiftRight => context.call("shiftright", [left, right]),
        ShiftRightUnsigned => context.call("shiftrightunsigned", [left, right]),
        Eq | Lt | LtEq | Gt | GtEq | NullSafeEq => predicate::compare(context, op, left, right),
        And | Or => predicate::logical(context, op, left, right),
    }
}

/// `op operand`. Fails with `DATATYPE_MISMATCH` if the operator does not take this type.
pub fn unary(context: &Context, op: UnaryOp, operand: Typed) -> Result<Typed> {
    match op {
        UnaryOp::Minus => context.call("negative", [operand]),
        UnaryOp::Plus => context.call("positive", [operand]),
        UnaryOp::BitNot => {
            arithmetic::bitwise(context, BinaryOp::BitXor, operand, Typed::literal(-1_i8))
        }
        UnaryOp::Not => {
            predicate::truth(context, operand).map(|value| Typed { expr: !value.expr, ..value })
        }
    }
}
