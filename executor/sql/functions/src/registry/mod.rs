//! Every function, found by name.

mod call;
mod nullability;
mod signature;

use std::collections::BTreeMap;
use std::sync::LazyLock;

pub(crate) use call::Call;
pub use call::{Modifiers, Over};
use datafusion_common::Result;
use signature::Signature;

use crate::kernel::{Kernel, KernelProperties};
use crate::{Context, Typed, aggregate, cast, document, interval, ops, random, scalar, window};

/// Which rows a function computes its result from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// One row, as `upper` does.
    Scalar,
    /// A group of rows or a window's frame, as `sum` does.
    Aggregate,
    /// The rows of a window, as `rank` does. It needs `OVER`.
    Window,
}

/// Builds a call's expression from arguments that fit the signature.
type Plan = fn(Call) -> Result<Typed>;
/// A call's text in a column's name, from the function's name and its arguments' texts.
/// There are as many as the signature takes.
type Display = fn(&str, &[String]) -> String;

/// What a lambda may be given, as typed nulls, from the arguments before it.
type Parameters = fn(&[Typed]) -> Result<Vec<Typed>>;

#[derive(Clone, Copy)]
pub(crate) struct Definition {
    /// See [`Signature`]. A kernel that users cannot call has only a name.
    signature: &'static str,
    kind: Kind,
    plan: Plan,
    kernel: Option<Kernel>,
    display: Option<Display>,
    parameters: Option<Parameters>,
    properties: KernelProperties,
}

/// A function whose planner decides the result's type or expression.
pub(crate) const fn planned(signature: &'static str, plan: Plan) -> Definition {
    let properties = KernelProperties { strict: false, can_fail: true, volatile: false };
    Definition {
        signature,
        kind: Kind::Scalar,
        plan,
        kernel: None,
        display: None,
        parameters: None,
        properties,
    }
}

/// A function that is one kernel, with the result's type in its signature. Null gives null.
pub(crate) const fn computed(signature: &'static str, kernel: Kernel) -> Definition {
    let definition = planned(signature, |call| call.run_as_declared()).with_kernel(kernel);
    Definition {
        properties: KernelProperties { strict: true, ..definition.properties },
        ..definition
    }
}

/// As [`computed`], for a kernel that raises no error short of a limit on size.
pub(crate) const fn total(signature: &'static str, kernel: Kernel) -> Definition {
    let definition = computed(signature, kernel);
    Definition {
        properties: KernelProperties { can_fail: false, ..definition.properties },
        ..definition
    }
}

impl Definition {
    pub const fn with_kernel(self, kernel: Kernel) -> Self {
        Self { kernel: Some(kernel), ..self }
    }

    pub const fn planned_by(self, plan: Plan) -> Self {
        Self { plan, ..self }
    }

    /// A null argument need not give null.
    pub const fn sees_nulls(self) -> Self {
        Self { properties: KernelProperties { strict: false, ..self.properties }, ..self }
    }

    /// The same arguments may give another result.
    pub const fn volatile(self) -> Self {
        Self { properties: KernelProperties { volatile: true, ..self.properties }, ..self }
    }

    pub const fn shown(self, display: Display) -> Self {
        Self { display: Some(display), ..self }
    }

    pub const fn giving_lambdas(self, parameters: Parameters) -> Self {
        Self { parameters: Some(parameters), ..self }
    }

    pub const fn of_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }
}

/// Functions that belong together, under the heading that the manual gives them.
pub(crate) type Family = (&'static str, &'static [Definition]);

/// A built-in function under one of its names. [`lookup`] finds it.
#[derive(Clone, Copy)]
pub struct Function {
    /// In the case in which Spark prints it.
    name: &'static str,
    family: &'static str,
    definition: &'static Definition,
}

static FUNCTIONS: LazyLock<BTreeMap<String, Function>> = LazyLock::new(|| {
    let families = [
        scalar::FAMILIES,
        aggregate::FAMILIES,
        ops::FAMILIES,
        document::FAMILIES,
        &[
            window::FAMILY,
            cast::FAMILY,
            crate::assignment::FAMILY,
            crate::chars::FAMILY,
            random::FAMILY,
            interval::calendar::FAMILY,
            crate::time_window::FAMILY,
        ],
    ];
    let mut functions = BTreeMap::new();
    for (family, definitions) in families.concat() {
        for definition in definitions {
            for name in Signature::read(definition.signature).names.split('|') {
                functions.insert(name.to_ascii_lowercase(), Function { name, family, definition });
            }
        }
    }
    functions
});

/// The built-in function that has this name, in any case, or `None`.
pub fn lookup(name: &str) -> Option<Function> {
    FUNCTIONS.get(&name.to_ascii_lowercase()).copied().filter(Function::is_public)
}

/// Every built-in function, in the order of their names. An alias is a function of its own.
pub fn functions() -> impl Iterator<Item = Function> {
    FUNCTIONS.values().copied().filter(Function::is_public)
}

pub(crate) fn kernel(name: &str) -> Option<(&'static str, Kernel, KernelProperties)> {
    let (name, Function { definition, .. }) =
        FUNCTIONS.get_key_value(&name.to_ascii_lowercase())?;
    Some((name, definition.kernel?, definition.properties))
}

impl Function {
    fn signature(&self) -> Signature {
        Signature::read(self.definition.signature)
    }

    fn is_public(&self) -> bool {
        self.definition.signature.contains('(')
    }

    /// Whether it is a scalar, aggregate or window function.
    pub fn kind(&self) -> Kind {
        self.definition.kind
    }

    /// The heading under which the manual lists it, such as `Strings`.
    pub fn family(&self) -> &'static str {
        self.family
    }

    /// Its name and parameters, such as `round(numeric, int = 0)`.
    pub fn usage(&self) -> String {
        format!("{}({})", self.name.to_ascii_lowercase(), self.signature().parameters)
    }

    /// Plans a call: adds default arguments and implicit casts, and decides the result's type and
    /// nullability. Fails for arguments or clauses that the function does not take.
    pub fn build(
        &self,
        context: &Context,
        arguments: Vec<Typed>,
        modifiers: Modifiers,
    ) -> Result<Typed> {
        let arguments = self.signature().bind(context, self, arguments)?;
        let given =
            arguments.iter().map(|argument| (argument.shape.clone(), argument.data_type.clone()));
        let given: Vec<_> = given.collect();
        let call = Call { context, function: *self, arguments, modifiers };
        call.check_modifiers()?;
        Ok(nullability::settle(context, self, (self.definition.plan)(call)?, &given))
    }

    /// Its name, in lower case.
    pub fn name(&self) -> String {
        self.name.to_ascii_lowercase()
    }

    /// Whether this argument is the text of a type, which the analyser passes as a null of that type.
    pub fn takes_type(&self, index: usize) -> bool {
        self.signature()
            .parameters
            .split(", ")
            .nth(index)
            .is_some_and(|parameter| parameter.starts_with("type"))
    }

    /// The values that a lambda after the arguments `before` may take as parameters. Only their
    /// types and shapes mean anything. Fails if the function takes no lambda there.
    pub fn lambda_parameters(&self, context: &Context, before: &[Typed]) -> Result<Vec<Typed>> {
        let class = self.signature().parameters.split(", ").nth(before.len());
        match self
            .definition
            .parameters
            .filter(|_| class.is_some_and(|parameter| parameter.starts_with("lambda")))
        {
            Some(parameters) => {
                parameters(&self.signature().cast(context, self, before.to_vec())?)
            }
            None => crate::error::refuse(
                "INVALID_LAMBDA_FUNCTION_CALL.NON_HIGHER_ORDER_FUNCTION",
                format!("`{}` takes no lambda in this place.", self.usage()),
            ),
        }
    }

    /// The column name that Spark generates for a call, from its arguments' names. The call need
    /// not be valid.
    pub fn display(&self, arguments: &[String], distinct: bool) -> String {
        let fits = self.signature().takes(arguments.len());
        let defaults = self.signature().defaults(arguments.len()).map(str::to_owned);
        let arguments: Vec<_> = arguments.iter().cloned().chain(defaults).collect();
        match self.definition.display {
            Some(display) if fits && !distinct => display(self.name, &arguments),
            _ => format!(
                "{}({}{})",
                self.name,
                if distinct { "DISTINCT " } else { "" },
                arguments.join(", ")
            ),
        }
    }
}

impl Context {
    /// Calls one function from the planner of another.
    pub(crate) fn call(&self, name: &str, arguments: impl Into<Vec<Typed>>) -> Result<Typed> {
        match lookup(name) {
            Some(function) => function.build(self, arguments.into(), Modifiers::default()),
            None => datafusion_common::internal_err!("there is no function {name}"),
        }
    }
}

/// The display of a function whose later arguments are left out of a column's name.
pub(crate) fn first_only(name: &str, texts: &[String]) -> String {
    format!("{name}({})", texts[0])
}
