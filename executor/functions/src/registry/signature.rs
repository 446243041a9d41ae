//! The notation in which a function declares its arguments, and the implicit casts that follow.
//!
//! `substr|substring(string, int, int = 1) -> string` has two names and a default. `int?` may be
//! left out, and `any...` repeats any number of times. A parameter is a type, or one of the classes
//! in [`accepted`].

use arrow::datatypes::DataType;
use datafusion_common::Result;

use super::Function;
use crate::error::refuse;
use crate::interval::IntervalType;
use crate::{Context, Typed, coerce, types};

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

    /// Adds the defaults, and casts each argument to what its parameter takes.
    pub fn bind(
        self,
        context: &Context,
        function: &Function,
        mut arguments: Vec<Typed>,
    ) -> Result<Vec<Typed>> {
        let (parameters, given): (Vec<_>, _) = (self.list().collect(), arguments.len());
        let too_few = parameters.get(given).is_some_and(|parameter| parameter.required);
        if too_few || given > parameters.len() && !self.parameters.ends_with("...") {
            let message = format!("`{}` cannot take {given} arguments.", function.usage());
            return refuse("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", message);
        }
        arguments.extend(self.defaults(given).map(Typed::literal));
        let bind = |(index, argument): (usize, Typed)| {
            let class = parameters[index.min(parameters.len() - 1)].class;
            match accepted(context, class, &argument.data_type) {
                Some(to) => coerce(context, argument, &to),
                None => {
                    let (usage, given) = (function.usage(), types::sql(&argument.data_type));
                    let message =
                        format!("Argument {} of `{usage}` cannot be of type {given}.", index + 1);
                    refuse("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", message)
                }
            }
        };
        arguments.into_iter().enumerate().map(bind).collect()
    }
}

/// The type to which a parameter of this class casts an argument, if it takes it.
fn accepted(context: &Context, class: &str, given: &DataType) -> Option<DataType> {
    use DataType::*;
    let is_interval = IntervalType::of(given).is_some();
    let (as_it_is, otherwise) = match class {
        "any" => return Some(given.clone()),
        "ordered" => {
            return (!types::holds(given, |part| matches!(part, Map(..)))).then(|| given.clone());
        }
        "array" if given.is_null() => return Some(types::array(Null)),
        "array" => return matches!(given, List(_)).then(|| given.clone()),
        "integral" if given.is_null() => return Some(Int32),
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
        (from, Utf8View) => !from.is_nested() || is_interval,
        (from, to) => {
            from.is_numeric() && to.is_numeric() || from.is_temporal() && to.is_temporal()
        }
    };
    casts.then_some(otherwise)
}
