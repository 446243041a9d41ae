//! Columns as the analyser's expressions.

use std::sync::Arc;

use bytes::Bytes;
use datafusion_common::ScalarValue;
use firesteel_sql::tree::{
    Bound, Call, Expression, ExpressionKind, Frame, Logical, PythonFunction, SortKey,
    TableArgument, Window, WindowSpec,
};
use firesteel_sql::{
    Position, Result, SparkError, parse_column_name, parse_expression, parse_type,
};
use itertools::Itertools;

use crate::error::{decode, malformed, present, variant_name};
use crate::proto::expression::cast::{CastToType, EvalMode};
use crate::proto::expression::sort_order::{NullOrdering, SortDirection};
use crate::proto::expression::window::window_frame::frame_boundary::Boundary;
use crate::proto::expression::window::window_frame::{FrameBoundary, FrameType};
use crate::proto::expression::{self as message, ExprType};
use crate::proto::subquery_expression::SubqueryType;
use crate::proto::{self, CommonInlineUserDefinedFunction, common_inline_user_defined_function};
use crate::relation::Translator;
use crate::{literal, types};

/// The bridge wraps `column.outer()` in a call of this.
const OUTER: &str = "firesteel.outer";

/// Decodes an expression's message.
pub fn kind_of(bytes: &Bytes) -> Result<ExprType> {
    present(decode::<proto::Expression>(bytes)?.expr_type, "an expression")
}

/// The column that `col(name)` means.
pub fn named(name: &str) -> Result<Expression> {
    Ok(ExpressionKind::Name(parse_column_name(name)?).into())
}

/// A call of the function `name`, which must be in lower case.
pub fn call(name: &str, arguments: impl IntoIterator<Item = Expression>) -> Expression {
    Expression::call(name, arguments.into_iter().collect(), Position::NOWHERE)
}

/// The Python function in the message. Refuses one for the JVM.
pub fn python_function(message: &CommonInlineUserDefinedFunction) -> Result<Arc<PythonFunction>> {
    let Some(common_inline_user_defined_function::Function::PythonUdf(udf)) = &message.function
    else {
        return Err(SparkError::unsupported("functions that run on a JVM"));
    };
    Ok(Arc::new(PythonFunction {
        name: message.function_name.clone(),
        kind: udf.eval_type,
        command: udf.command[..].into(),
        python_version: udf.python_ver.clone(),
        returns: Some(types::read(present(udf.output_type.as_ref(), "a function's type")?)?),
        deterministic: message.deterministic,
    }))
}

impl Translator<'_> {
    pub fn expressions(&self, all: &[Bytes]) -> Result<Vec<Expression>> {
        all.iter().map(|bytes| self.expression(bytes)).collect()
    }

    /// Translates an expression that may be absent, which the protocol sends as empty bytes.
    pub fn optional(&self, bytes: &Bytes) -> Result<Option<Expression>> {
        (!bytes.is_empty()).then(|| self.expression(bytes)).transpose()
    }

    pub fn expression(&self, bytes: &Bytes) -> Result<Expression> {
        self.deeper(|| self.translate(kind_of(bytes)?))
    }

    fn boxed(&self, bytes: &Bytes) -> Result<Box<Expression>> {
        self.expression(bytes).map(Box::new)
    }

    fn translate(&self, message: ExprType) -> Result<Expression> {
        let kind = match message {
            ExprType::Literal(value) => return literal::read(&value),
            ExprType::ExpressionString(text) => {
                return parse_expression(&text.expression, Position::START);
            }
            ExprType::Alias(alias) => return self.alias(&alias),
            ExprType::UnresolvedFunction(function) => {
                return self.function(
                    &function.function_name,
                    &function.arguments,
                    function.is_distinct,
                );
            }
            ExprType::CallFunction(function) => {
                return self.function(&function.function_name, &function.arguments, false);
            }
            ExprType::Window(window) => return self.window(&window),
            ExprType::SubqueryExpression(subquery) => self.subquery(&subquery)?,
            ExprType::UnresolvedAttribute(attribute) => {
                match (attribute.plan_id, parse_column_name(&attribute.unparsed_identifier)?) {
                    (Some(plan_id), parts) => ExpressionKind::OfFrame { plan_id, parts },
                    (None, parts) => ExpressionKind::Name(parts),
                }
            }
            ExprType::UnresolvedNamedLambdaVariable(variable) => {
                present(variable.name_parts.first(), "a lambda variable's name")?;
                ExpressionKind::Name(variable.name_parts)
            }
            ExprType::UnresolvedStar(star) => {
                match (star.plan_id, star.unparsed_target().strip_suffix(".*")) {
                    (Some(plan_id), None) => ExpressionKind::OfFrame { plan_id, parts: Vec::new() },
                    (_, target) => ExpressionKind::Star {
                        qualifier: target.map_or(Ok(Vec::new()), parse_column_name)?,
                        except: Vec::new(),
                    },
                }
            }
            ExprType::UnresolvedRegex(regex) => {
                match regex.col_name.strip_prefix('`').and_then(|rest| rest.strip_suffix('`')) {
                    Some(pattern) => ExpressionKind::Regex(pattern.to_owned()),
                    None => return named(&regex.col_name),
                }
            }
            ExprType::Cast(cast) => {
                let (to, shape) = match present(cast.cast_to_type.as_ref(), "a cast's type")? {
                    CastToType::Type(to) => types::read(to)?,
                    CastToType::TypeStr(to) => parse_type(to)?,
                };
                if shape.user_type.is_some()
                    || cast.eval_mode()
                        == if self.run.context.ansi { EvalMode::Legacy } else { EvalMode::Ansi }
                {
                    return Err(SparkError::unsupported(
                        "a cast to a user-defined type, or in another mode than the session's",
                    ));
                }
                ExpressionKind::Cast {
                    value: self.boxed(&cast.expr)?,
                    to,
                    or_null: cast.eval_mode() == EvalMode::Try,
                }
            }
            ExprType::LambdaFunction(lambda) => {
                let parameters =
                    lambda.arguments.iter().map(|variable| variable.name_parts.join(".")).collect();
                ExpressionKind::Lambda { parameters, body: self.boxed(&lambda.function)? }
            }
            ExprType::UnresolvedExtractValue(extraction) => ExpressionKind::Extract {
                base: self.boxed(&extraction.child)?,
                index: self.boxed(&extraction.extraction)?,
            },
            ExprType::UpdateFields(update) => ExpressionKind::UpdateField {
                base: self.boxed(&update.struct_expression)?,
                path: parse_column_name(&update.field_name)?,
                value: self.optional(&update.value_expression)?.map(Box::new),
            },
            ExprType::NamedArgumentExpression(argument) => {
                ExpressionKind::Named { value: self.boxed(&argument.value)?, name: argument.key }
            }
            ExprType::CommonInlineUserDefinedFunction(function) => {
                ExpressionKind::Call(Box::new(Call {
                    name: function.function_name.to_lowercase(),
                    arguments: self.expressions(&function.arguments)?,
                    python: Some(python_function(&function)?),
                    ..Call::default()
                }))
            }
            ExprType::SortOrder(_) => {
                return Err(SparkError::new(
                    "UNSUPPORTED_EXPR_FOR_OPERATOR",
                    "Only a sort or a window takes an order such as `desc`.",
                ));
            }
            other => {
                return Err(SparkError::unsupported(format!(
                    "the expression {}",
                    variant_name(&other)
                )));
            }
        };
        Ok(kind.into())
    }

    pub fn alias(&self, message: &message::Alias) -> Result<Expression> {
        let alias: Expression = ExpressionKind::Alias {
            value: self.boxed(&message.expr)?,
            names: message.name.clone(),
        }
        .into();
        Ok(match message.metadata.as_deref().filter(|text| !text.is_empty()) {
            Some(text) => ExpressionKind::Declared {
                value: alias.into(),
                metadata: Some(text.into()),
                shape: None,
            }
            .into(),
            None => alias,
        })
    }

    fn function(&self, name: &str, arguments: &[Bytes], distinct: bool) -> Result<Expression> {
        let (name, mut arguments) = (name.to_lowercase(), self.expressions(arguments)?);
        let kind = match name.as_str() {
            OUTER => {
                self.saw_outer.set(true);
                return present(arguments.pop(), "a column");
            }
            "==" => return Ok(call("=", arguments)),
            "!=" => return Ok(call("not", [call("=", arguments)])),
            "and" | "or" => {
                let operator = if name == "and" { Logical::And } else { Logical::Or };
                let flat = arguments.into_iter().flat_map(|operand| match operand.kind {
                    ExpressionKind::Logical { operator: inner, operands } if inner == operator => {
                        operands
                    }
                    _ => vec![operand],
                });
                ExpressionKind::Logical { operator, operands: flat.collect() }
            }
            "when" => {
                let otherwise =
                    if arguments.len() % 2 == 1 { arguments.pop().map(Box::new) } else { None };
                ExpressionKind::Case {
                    branches: arguments.into_iter().tuples().collect(),
                    otherwise,
                }
            }
            _ => ExpressionKind::Call(Box::new(Call {
                name,
                arguments,
                distinct,
                ..Call::default()
            })),
        };
        Ok(kind.into())
    }

    pub fn sort_key(&self, sort_order: &message::SortOrder) -> Result<SortKey> {
        let ascending = sort_order.direction() != SortDirection::Descending;
        let nulls_first = match sort_order.null_ordering() {
            NullOrdering::SortNullsUnspecified => ascending,
            order => order == NullOrdering::SortNullsFirst,
        };
        Ok(SortKey { value: self.expression(&sort_order.child)?, ascending, nulls_first })
    }

    pub fn sort_keys(&self, all: &[message::SortOrder]) -> Result<Vec<SortKey>> {
        all.iter().map(|sort_order| self.sort_key(sort_order)).collect()
    }

    fn window(&self, window: &message::Window) -> Result<Expression> {
        let ExpressionKind::Call(mut function) = self.expression(&window.window_function)?.kind
        else {
            return Err(SparkError::new(
                "UNSUPPORTED_EXPR_FOR_WINDOW",
                "Only a call of an aggregate or window function has a window.",
            ));
        };
        let frame = window.frame_spec.as_ref().map(|frame| -> Result<_> {
            let (start, end) = (
                self.bound(frame.lower.as_ref(), Bound::Preceding(None))?,
                self.bound(frame.upper.as_ref(), Bound::Following(None))?,
            );
            Ok(Frame { rows: frame.frame_type() == FrameType::Row, start, end })
        });
        let (partition_by, order_by) =
            (self.expressions(&window.partition_spec)?, self.sort_keys(&window.order_spec)?);
        function.over = Some(Window::Inline(Box::new(WindowSpec {
            partition_by,
            order_by,
            frame: frame.transpose()?,
        })));
        Ok(ExpressionKind::Call(function).into())
    }

    fn bound(&self, bound: Option<&FrameBoundary>, unbounded: Bound) -> Result<Bound> {
        let distance =
            match present(bound.and_then(|bound| bound.boundary.as_ref()), "a frame's end")? {
                Boundary::CurrentRow(_) => return Ok(Bound::CurrentRow),
                Boundary::Unbounded(_) => return Ok(unbounded),
                Boundary::Value(value) => self.expression(value)?,
            };
        Ok(match distance.kind {
            ExpressionKind::Literal(ScalarValue::Int32(Some(offset @ ..0))) => {
                Bound::Preceding(Some(Expression::literal(offset.saturating_neg())))
            }
            ExpressionKind::Literal(ScalarValue::Int64(Some(offset @ ..0))) => {
                Bound::Preceding(Some(Expression::literal(offset.saturating_neg())))
            }
            _ => Bound::Following(Some(distance)),
        })
    }

    fn subquery(&self, subquery: &proto::SubqueryExpression) -> Result<ExpressionKind> {
        let reference = self.references.borrow().get(&subquery.plan_id).cloned();
        let query = self.relation(&present(reference, "a subquery")?)?;
        Ok(match subquery.subquery_type() {
            SubqueryType::Scalar => ExpressionKind::ScalarSubquery(query.into()),
            SubqueryType::Exists => ExpressionKind::Exists(query.into()),
            SubqueryType::In => {
                let values = self
                    .expressions(&subquery.in_subquery_values)?
                    .into_iter()
                    .flat_map(Expression::into_row);
                ExpressionKind::InSubquery { values: values.collect(), query: query.into() }
            }
            SubqueryType::TableArg => {
                let options = subquery.table_arg_options.clone().unwrap_or_default();
                let is_partitioned =
                    options.with_single_partition() || !options.partition_spec.is_empty();
                let partition_by = is_partitioned
                    .then(|| self.expressions(&options.partition_spec))
                    .transpose()?;
                ExpressionKind::TableArgument(Box::new(TableArgument {
                    query,
                    partition_by,
                    order_by: self.sort_keys(&options.order_spec)?,
                }))
            }
            SubqueryType::Unknown => return Err(malformed("a subquery has no kind")),
        })
    }
}
