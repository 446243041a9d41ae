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

pub fn kind_of(bytes: &Bytes) -> Result<ExprType> {
    present(decode::<proto::Expression>(bytes)?.expr_type, "an expression")
}

pub fn named(name: &str) -> Result<Expression> {
    Ok(ExpressionKind::Name(parse_column_name(name)?).into())
}

pub fn call(name: &str, arguments: impl IntoIterator<Item = Expression>) -> Expression {
    Expression::call(name, arguments.into_iter().collect(), Position::NOWHERE)
}

pub fn python_function(message: &CommonInlineUserDefinedFunction) -> Result<Arc<PythonFunction>> {
    let Some(common_inline_user_defined_function::Function::PythonUdf(own)) = &message.function
    else {
        return Err(SparkError::unsupported("functions that run on a JVM"));
    };
    Ok(Arc::new(PythonFunction {
        name: message.function_name.clone(),
        kind: own.eval_type,
        command: own.command[..].into(),
        python_version: own.python_ver.clone(),
        returns: Some(types::read(present(own.output_type.as_ref(), "a function's type")?)?),
        deterministic: message.deterministic,
    }))
}

impl Translator<'_> {
    pub fn expressions(&self, all: &[Bytes]) -> Result<Vec<Expression>> {
        all.iter().map(|own| self.expression(own)).collect()
    }

    /// Empty bytes are a field that is not set.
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
            ExprType::Literal(own) => return literal::read(&own),
            ExprType::ExpressionString(own) => {
                return parse_expression(&own.expression, Position::START);
            }
            ExprType::Alias(own) => return self.alias(&own),
            ExprType::UnresolvedFunction(own) => {
                return self.function(&own.function_name, &own.arguments, own.is_distinct);
            }
            ExprType::CallFunction(own) => {
                return self.function(&own.function_name, &own.arguments, false);
            }
            ExprType::Window(own) => return self.window(&own),
            ExprType::SubqueryExpression(own) => self.subquery(&own)?,
            ExprType::UnresolvedAttribute(own) => {
                match (own.plan_id, parse_column_name(&own.unparsed_identifier)?) {
                    (Some(plan_id), parts) => ExpressionKind::OfFrame { plan_id, parts },
                    (None, parts) => ExpressionKind::Name(parts),
                }
            }
            ExprType::UnresolvedNamedLambdaVariable(own) => {
                present(own.name_parts.first(), "a lambda variable's name")?;
                ExpressionKind::Name(own.name_parts)
            }
            ExprType::UnresolvedStar(own) => {
                match (own.plan_id, own.unparsed_target().strip_suffix(".*")) {
                    (Some(plan_id), None) => ExpressionKind::OfFrame { plan_id, parts: Vec::new() },
                    (_, target) => ExpressionKind::Star {
                        qualifier: target.map_or(Ok(Vec::new()), parse_column_name)?,
                        except: Vec::new(),
                    },
                }
            }
            ExprType::UnresolvedRegex(own) => {
                match own.col_name.strip_prefix('`').and_then(|rest| rest.strip_suffix('`')) {
                    Some(pattern) => ExpressionKind::Regex(pattern.to_owned()),
                    None => return named(&own.col_name),
                }
            }
            ExprType::Cast(own) => {
                let (to, shape) = match present(own.cast_to_type.as_ref(), "a cast's type")? {
                    CastToType::Type(to) => types::read(to)?,
                    CastToType::TypeStr(to) => parse_type(to)?,
                };
                if shape.user_type.is_some()
                    || own.eval_mode()
                        == if self.run.context.ansi { EvalMode::Legacy } else { EvalMode::Ansi }
                {
                    return Err(SparkError::unsupported(
                        "a cast to a user-defined type, or in another mode than the session's",
                    ));
                }
                ExpressionKind::Cast {
                    value: self.boxed(&own.expr)?,
                    to,
                    or_null: own.eval_mode() == EvalMode::Try,
                }
            }
            ExprType::LambdaFunction(own) => {
                let parameters = own.arguments.iter().map(|own| own.name_parts.join(".")).collect();
                ExpressionKind::Lambda { parameters, body: self.boxed(&own.function)? }
            }
            ExprType::UnresolvedExtractValue(own) => ExpressionKind::Extract {
                base: self.boxed(&own.child)?,
                index: self.boxed(&own.extraction)?,
            },
            ExprType::UpdateFields(own) => ExpressionKind::UpdateField {
                base: self.boxed(&own.struct_expression)?,
                path: parse_column_name(&own.field_name)?,
                value: self.optional(&own.value_expression)?.map(Box::new),
            },
            ExprType::NamedArgumentExpression(own) => {
                ExpressionKind::Named { value: self.boxed(&own.value)?, name: own.key }
            }
            ExprType::CommonInlineUserDefinedFunction(own) => {
                ExpressionKind::Call(Box::new(Call {
                    name: own.function_name.to_lowercase(),
                    arguments: self.expressions(&own.arguments)?,
                    python: Some(python_function(&own)?),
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

    pub fn alias(&self, own: &message::Alias) -> Result<Expression> {
        let alias: Expression =
            ExpressionKind::Alias { value: self.boxed(&own.expr)?, names: own.name.clone() }.into();
        Ok(match own.metadata.as_deref().filter(|own| !own.is_empty()) {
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
                let flat = arguments.into_iter().flat_map(|own| match own.kind {
                    ExpressionKind::Logical { operator: inner, operands } if inner == operator => {
                        operands
                    }
                    _ => vec![own],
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

    pub fn sort_key(&self, own: &message::SortOrder) -> Result<SortKey> {
        let ascending = own.direction() != SortDirection::Descending;
        let nulls_first = match own.null_ordering() {
            NullOrdering::SortNullsUnspecified => ascending,
            order => order == NullOrdering::SortNullsFirst,
        };
        Ok(SortKey { value: self.expression(&own.child)?, ascending, nulls_first })
    }

    pub fn sort_keys(&self, all: &[message::SortOrder]) -> Result<Vec<SortKey>> {
        all.iter().map(|own| self.sort_key(own)).collect()
    }

    fn window(&self, own: &message::Window) -> Result<Expression> {
        let ExpressionKind::Call(mut function) = self.expression(&own.window_function)?.kind else {
            return Err(SparkError::new(
                "UNSUPPORTED_EXPR_FOR_WINDOW",
                "Only a call of an aggregate or window function has a window.",
            ));
        };
        let frame = own.frame_spec.as_ref().map(|frame| -> Result<_> {
            let (start, end) = (
                self.bound(frame.lower.as_ref(), Bound::Preceding(None))?,
                self.bound(frame.upper.as_ref(), Bound::Following(None))?,
            );
            Ok(Frame { rows: frame.frame_type() == FrameType::Row, start, end })
        });
        let (partition_by, order_by) =
            (self.expressions(&own.partition_spec)?, self.sort_keys(&own.order_spec)?);
        function.over = Some(Window::Inline(Box::new(WindowSpec {
            partition_by,
            order_by,
            frame: frame.transpose()?,
        })));
        Ok(ExpressionKind::Call(function).into())
    }

    fn bound(&self, bound: Option<&FrameBoundary>, unbounded: Bound) -> Result<Bound> {
        let distance = match present(bound.and_then(|own| own.boundary.as_ref()), "a frame's end")?
        {
            Boundary::CurrentRow(_) => return Ok(Bound::CurrentRow),
            Boundary::Unbounded(_) => return Ok(unbounded),
            Boundary::Value(value) => self.expression(value)?,
        };
        Ok(match distance.kind {
            ExpressionKind::Literal(ScalarValue::Int32(Some(own @ ..0))) => {
                Bound::Preceding(Some(Expression::literal(own.saturating_neg())))
            }
            ExpressionKind::Literal(ScalarValue::Int64(Some(own @ ..0))) => {
                Bound::Preceding(Some(Expression::literal(own.saturating_neg())))
            }
            _ => Bound::Following(Some(distance)),
        })
    }

    fn subquery(&self, own: &proto::SubqueryExpression) -> Result<ExpressionKind> {
        let reference = self.references.borrow().get(&own.plan_id).cloned();
        let query = self.relation(&present(reference, "a subquery")?)?;
        Ok(match own.subquery_type() {
            SubqueryType::Scalar => ExpressionKind::ScalarSubquery(query.into()),
            SubqueryType::Exists => ExpressionKind::Exists(query.into()),
            SubqueryType::In => {
                let values = self
                    .expressions(&own.in_subquery_values)?
                    .into_iter()
                    .flat_map(Expression::into_row);
                ExpressionKind::InSubquery { values: values.collect(), query: query.into() }
            }
            SubqueryType::TableArg => {
                let options = own.table_arg_options.clone().unwrap_or_default();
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
