//! The notation in which a function declares its arguments, and the implicit casts that follow.
//!
//! `substr|substring(string, int, int = 1) -> string` has two names and a default. `int?` may be
//! left out, and `any...` repeats any number of times. A parameter is a type, or one of the classes
//! in [`accepted`].

use arrow::datatypes::DataType;
use datafusion_common::Result;

use super::Function;
use crate::cast::coerce_after;
use crate::error::refuse;
use crate::interval::IntervalType;
use crate::{Context, Typed, types};

#[derive(Clone, Copy)]
pub struct Signature {
    pub names: &'static str,
    pub parameters: &'static str,
    pub returns: &'static str,
}

struct Parameter {
    class: &'static str,
    default: Option<&'static str>,
    required: bool,
}

impl Signature {
    pub fn read(text: &'static str) -> Self {
        let (call, returns) = text.split_once(" -> ").unwrap_or((text, ""));
        let (names, parameters) = call.trim_end_matches(')').split_once('(').unwrap_or((call, ""));
        Self { names, parameters, returns }
    }

    fn list(self) -> impl Iterator<Item = Parameter> {
        self.parameters.split_terminator(", ").map(|text| match text.split_once(" = ") {
            Some((class, default)) => {
                Parameter { class, default: Some(default.trim_matches('\'')), required: false }
            }
            None => {
                let class = text.trim_end_matches(['?', '.']);
                Parameter { class, default: None, required: class == text }
            }
        })
    }

    /// The texts of the arguments that follow those given.
    pub fn defaults(self, given: usize) -> impl Iterator<Item = &'static str> {
        self.list().skip(given).map_while(|parameter| parameter.default)
    }

    /// Whether a call may have so many arguments.
    pub fn takes(self, given: usize) -> bool {
        let too_few = self.list().nth(given).is_some_and(|parameter| parameter.required);
        !too_few && (given <= self.list().count() || self.parameters.ends_with("..."))
    }

    /// Adds the defaults, and casts each argument to what its parameter takes.
    pub fn bind(
        self,
        context: &Context,
        function: &Function,
        mut arguments: Vec<Typed>,
    ) -> Result<Vec<Typed>> {
        let given = arguments.len();
        if !self.takes(given) {
            let message = format!("`{}` cannot take {given} arguments.", function.usage());
            return refuse("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", message);
        }
        arguments = self.cast(context, function, arguments)?;
        arguments.extend(self.defaults(given).map(Typed::literal));
        let mut bound = self.cast(&Context { ansi: true, ..*context }, function, arguments)?;
        bound[given..].iter_mut().for_each(|default| default.shape.nullable = false);
        Ok(bound)
    }

    /// Casts the leading arguments to what their parameters take.
    pub fn cast(
        self,
        context: &Context,
        function: &Function,
        arguments: Vec<Typed>,
    ) -> Result<Vec<Typed>> {
        let parameters: Vec<_> = self.list().collect();
        let mut bound: Vec<Typed> = Vec::new();
        for (index, argument) in arguments.into_iter().enumerate() {
            let class = parameters[index.min(parameters.len() - 1)].class;
            let earlier = if function.definition.properties.strict { &bound[..] } else { &[] };
            bound.push(match accepted(context, class, &argument.data_type) {
                Some(to) => coerce_after(context, earlier, argument, &to)?,
                None => {
                    let (usage, given) = (function.usage(), types::sql(&argument.data_type));
                    let message =
                        format!("Argument {} of `{usage}` cannot be of type {given}.", index + 1);
                    return refuse("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", message);
                }
            });
        }
        Ok(bound)
    }
}

/// The type to which a parameter of this class casts an argument, if it takes it.
fn accepted(context: &Context, class: &str, given: &DataType) -> Option<DataType> {
    use DataType::*;
    let is_interval = IntervalType::of(given).is_some();
    let (as_it_is, otherwise) = match class {
        "any" | "type" | "lambda" => return Some(given.clone()),
        "ordered" => return types::is_orderable(given).then(|| given.clone()),
        "map" if given.is_null() => return Some(types::map(Null, Null)),
        "map" => return matches!(given, Map(..)).then(|| given.clone()),
        "struct" => return types::is_struct(given).then(|| given.clone()),
        "variant" => return matches!(*given, Null | types::VARIANT).then_some(types::VARIANT),
        "array or map" if matches!(given, Map(..)) => return Some(given.clone()),
        "array or map" => return accepted(context, "array", given),
        "ordered array" => return accepted(context, "array", given).filter(types::is_orderable),
        _ if let Some(element) = class.strip_prefix("array of ") => {
            let given = accepted(context, "array", given)?;
            return accepted(context, element, types::element(&given)).map(types::array);
        }
        "only date" => return matches!(given, Null | Date32).then_some(Date32),
        "only timestamp" if given.is_null() => return Some(types::timestamp()),
        "only timestamp" => return matches!(given, Timestamp(..)).then(|| given.clone()),
        "interval" => return is_interval.then(|| given.clone()),
        "seconds" => (false, Decimal128(18, 6)),
        "array" if given.is_null() => return Some(types::array(Null)),
        "array" => return matches!(given, List(_)).then(|| given.clone()),
        "int or bigint" if *given == Utf8View => return Some(Int32),
        "int or bigint" => return accepted(context, "integral", given),
        "integral" if given.is_null() => return Some(Int32),
        "integral" if *given == Utf8View => return Some(if context.ansi { Int64 } else { Int32 }),
        "integral" => return given.is_integer().then(|| given.clone()),
        "numeric" => (given.is_numeric(), Float64),
        "numeric or interval" => (given.is_numeric() || is_interval, Float64),
        "string or binary" => (*given == BinaryView, Utf8View),
        "any timestamp" => (matches!(given, Timestamp(..)), types::timestamp()),
        name => (false, types::named(name)?),
    };
    if as_it_is {
        return Some(given.clone());
    }
    let casts = match (given, &otherwise) {
        (from, to) if from == to => true,
        (Utf8View, Boolean) => context.ansi,
        (Null | Utf8View, _) => true,
        (from, Utf8View) => !from.is_nested() && *from != types::VARIANT || is_interval,
        (from, to) => {
            from.is_numeric() && to.is_numeric() || types::is_time(from) && types::is_time(to)
        }
    };
    casts.then_some(otherwise)
}
