//! Calls of Python functions, as operators that send columns to a worker.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::compute::SortOptions;
use arrow::datatypes::DataType;
use datafusion_common::ScalarValue;
use datafusion_expr::{Expr, LogicalPlan, WindowFrame, WindowFrameBound, WindowFrameUnits};
use firesteel_functions::schema::{from_json, to_json};
use firesteel_functions::{Marker, Modifiers, Over, Shape, Typed, lookup, ops, types};
use itertools::Itertools;
use serde_json::{Value, json};

use super::expression::{Names, Term};
use super::{Analyser, Resolved, build};
use crate::plan::{Custom, Operation, PythonCall, PythonMode, PythonWork};
use crate::tree::{Expression, ExpressionKind, PythonFunction, Relation, SortKey};
use crate::{Position, Result, SparkError, parse_expression};

fn work(
    mode: PythonMode,
    function: &Arc<PythonFunction>,
    details: Value,
    sent: &[Term],
) -> PythonWork {
    let columns = sent.iter().map(|term| {
        (term.column_name().to_owned(), to_json(&term.value.data_type, &term.value.shape))
    });
    let call = PythonCall { function: Arc::clone(function), details };
    PythonWork {
        mode,
        call,
        columns: columns.collect(),
        keys: None,
        order: Vec::new(),
        barrier: false,
    }
}

fn unnamed(value: Typed) -> Term {
    Term::new(value, String::new())
}

fn keywords(arguments: &[Expression]) -> Vec<Option<&String>> {
    arguments
        .iter()
        .map(|argument| {
            if let ExpressionKind::Named { name, .. } = &argument.kind { Some(name) } else { None }
        })
        .collect()
}

fn returns(function: &PythonFunction) -> Result<(DataType, Shape)> {
    function
        .returns
        .clone()
        .ok_or_else(|| SparkError::plain(format!("`{}` has no return type.", function.name)))
}

fn shown(rows: &Resolved) -> Vec<Term> {
    rows.attributes.iter().filter(|column| !column.hidden).map(|column| column.term()).collect()
}

impl Analyser<'_> {
    /// An aggregate gets its group's rows as an array, or with `over` the ends of its frame.
    pub(super) fn python_call(
        &mut self,
        function: &Arc<PythonFunction>,
        arguments: &[Expression],
        mut sent: Vec<Term>,
        modifiers: Modifiers,
    ) -> Result<Typed> {
        // No two calls of a function that is not deterministic are the same call.
        let serial = (!function.deterministic).then(|| self.column_name(""));
        let details = json!({"keywords": keywords(arguments), "serial": serial});
        let mut keys = None;
        if let Some(over) = &modifiers.over {
            keys = Some(over.partition_by.len());
            let placing = self.frame_ends(over)?.map(unnamed);
            let partition = modifiers.partition.iter().cloned().map(unnamed);
            sent = partition.chain(placing).chain(sent).collect();
        } else if function.is_aggregate() {
            let row = self.builtin("struct", sent.into_iter().map(|term| term.value).collect())?;
            let collect =
                lookup("collect_list").ok_or_else(|| SparkError::unsupported("collect_list"))?;
            sent = vec![unnamed(collect.build(&self.context, vec![row], modifiers)?)];
        }
        let mode = if keys.is_some() { PythonMode::Window } else { PythonMode::Scalar };
        let work = PythonWork {
            keys,
            order: Vec::from_iter(keys.map(|_| SortOptions::default())),
            ..work(mode, function, details, &sent)
        };
        let (data_type, shape) = returns(function)?;
        Ok(Typed {
            shape,
            ..Marker::call(work, data_type, sent.into_iter().map(|term| term.value).collect())
        })
    }

    /// A row's number in its partition, and those of the first and last rows of its frame.
    fn frame_ends(&self, over: &Over) -> Result<[Typed; 3]> {
        let start = WindowFrameBound::Preceding(super::window::UNBOUNDED);
        let frame =
            WindowFrame::new_bounds(WindowFrameUnits::Rows, start, WindowFrameBound::CurrentRow);
        let number =
            self.over_window("count", Typed::literal(1), Over { frame, ..over.clone() })?;
        let mut over = over.clone();
        if over.frame.units == WindowFrameUnits::Rows {
            over.order_by = vec![number.expr.clone().sort(true, true)];
        }
        Ok([
            number.clone(),
            self.over_window("min", number.clone(), over.clone())?,
            self.over_window("max", number, over)?,
        ])
    }

    pub(super) fn apply_python(
        &mut self,
        rows: Resolved,
        function: &Arc<PythonFunction>,
        keys: Option<&[Expression]>,
        other: Option<&(Box<Relation>, Vec<Expression>)>,
        barrier: bool,
    ) -> Result<Resolved> {
        let key_terms = |analyser: &mut Self, keys, rows: &Resolved| -> Result<Vec<Term>> {
            let terms = analyser.expressions(keys, Names::of(&rows.attributes, "GROUP BY"))?;
            Ok(terms
                .into_iter()
                .map(|key| Term { value: ops::normalize(key.value), ..key })
                .collect())
        };
        let (our_keys, columns) = (key_terms(self, keys.unwrap_or_default(), &rows)?, shown(&rows));
        let (key_count, width) = (our_keys.len(), columns.len());
        let (mut plan, mut sent) = (rows.plan, [our_keys, columns].concat());
        if let Some((other, their_keys)) = other {
            let other = self.relation(other)?;
            let (their_keys, theirs) = (key_terms(self, their_keys, &other)?, shown(&other));
            (plan, sent) =
                self.side_by_side((plan, sent), key_count, (other.plan, their_keys, theirs))?;
        }
        let mode = match (keys, other) {
            (None, _) => PythonMode::Partitions,
            (_, None) => PythonMode::Groups,
            _ => PythonMode::Cogroups,
        };
        let work = PythonWork {
            keys: keys.map(|_| key_count),
            barrier,
            ..work(mode, function, json!({"width": width}), &sent)
        };
        self.python_rows(plan, work, sent, Vec::new(), returns(function)?)
    }

    /// Both sides' rows with their keys, each with nulls in the other's columns, and whether it is on the left.
    fn side_by_side(
        &mut self,
        (left, mut ours): (LogicalPlan, Vec<Term>),
        key_count: usize,
        (right, their_keys, theirs): (LogicalPlan, Vec<Term>, Vec<Term>),
    ) -> Result<(LogicalPlan, Vec<Term>)> {
        if !ours[..key_count]
            .iter()
            .map(|key| &key.value.data_type)
            .eq(their_keys.iter().map(|key| &key.value.data_type))
        {
            return Err(SparkError::new(
                "DATATYPE_MISMATCH.DATA_DIFF_TYPES",
                "Both sides of a cogroup need keys of the same types.",
            ));
        }
        let values =
            |terms: &[Term]| terms.iter().map(|term| term.value.expr.clone()).collect_vec();
        let nulls = |terms: &[Term]| {
            terms
                .iter()
                .map(|term| Ok(Typed::null(&term.value.data_type)?.expr))
                .collect::<Result<Vec<_>>>()
        };
        let mut first = [values(&ours), nulls(&theirs)?, vec![Typed::literal(true).expr]].concat();
        let mut second = [
            values(&their_keys),
            nulls(&ours[key_count..])?,
            values(&theirs),
            vec![Typed::literal(false).expr],
        ]
        .concat();
        let (left, right) =
            (self.add_operators(left, &mut first)?, self.add_operators(right, &mut second)?);
        ours.extend(theirs.into_iter().chain([unnamed(Typed::literal(true))]));
        let names = ours.iter().map(|term| self.column_name(term.column_name())).collect_vec();
        ours.iter_mut().zip(&names).for_each(|(term, name)| term.value.expr = build::column(name));
        Ok((build::union(vec![(left, first), (right, second)], &names)?, ours))
    }

    /// The worker gives `passed` back, and then the fields of `row`.
    fn python_rows(
        &mut self,
        plan: LogicalPlan,
        work: PythonWork,
        sent: Vec<Term>,
        mut attributes: Vec<super::Attribute>,
        (row, shape): (DataType, Shape),
    ) -> Result<Resolved> {
        if !types::is_struct(&row) {
            return Err(SparkError::plain(format!(
                "`{}` must return a struct, not {}.",
                work.call.function.name,
                types::sql(&row)
            )));
        }
        attributes.iter_mut().for_each(|passed| passed.column = self.column_name(&passed.name));
        for (index, field) in types::parts(&row).iter().enumerate() {
            attributes.push(super::Attribute {
                shape: shape.part(index),
                ..self.attribute(field.name(), field.data_type())
            });
        }
        let mut arguments = sent.into_iter().map(|term| term.value.expr).collect_vec();
        let plan = self.add_operators(plan, &mut arguments)?;
        let made = attributes
            .iter()
            .map(|column| (column.column.clone(), column.data_type.clone()))
            .collect();
        Ok(Resolved {
            plan: Custom::plan(plan, Operation::Python(work), arguments, made)?,
            attributes,
        })
    }

    /// Calls a table function for each of `rows`, or for each row of its table argument.
    pub(super) fn python_table(
        &mut self,
        mut rows: Resolved,
        function: &Arc<PythonFunction>,
        arguments: &[Expression],
    ) -> Result<Resolved> {
        let (passed, mut values, mut table) = (rows.attributes.clone(), Vec::new(), None);
        for argument in arguments {
            let ExpressionKind::TableArgument(given) = &argument.without_keyword().kind else {
                values.push(self.expression(
                    argument.without_keyword(),
                    Names::of(&passed, "A table function"),
                )?);
                continue;
            };
            if table.replace((values.len(), &**given)).is_some() || !passed.is_empty() {
                return Err(SparkError::unsupported("a table argument beside another table"));
            }
            rows = self.relation(&given.query)?.visible()?;
            values.push(self.structure(shown(&rows))?);
        }
        let mut details = json!({"keywords": keywords(arguments), "table": table.map(|(position, _)| position), "passed": passed.len()});
        let mut partition_by = table.and_then(|(_, argument)| argument.partition_by.clone());
        let mut order_by = table.map(|(_, argument)| argument.order_by.clone()).unwrap_or_default();
        let row = match &function.returns {
            Some(row) => row.clone(),
            None => {
                let answer = self.ask_for_columns(function, details.clone(), &values)?;
                let parsed = |text: &Value| {
                    parse_expression(text.as_str().unwrap_or_default(), Position::NOWHERE)
                };
                let listed = |name: &str| answer[name].as_array().into_iter().flatten();
                if answer["single"] == true || listed("partition_by").next().is_some() {
                    partition_by = Some(listed("partition_by").map(parsed).try_collect()?);
                }
                for key in listed("order_by") {
                    order_by.push(SortKey {
                        value: parsed(&key[0])?,
                        ascending: key[1] == true,
                        nulls_first: key[2] == true,
                    });
                }
                if let Some((position, _)) = table.filter(|_| listed("select").next().is_some()) {
                    let items: Vec<_> = listed("select").map(parsed).try_collect()?;
                    let items = self.expressions(&items, Names::of(&rows.attributes, "SELECT"))?;
                    values[position] = self.structure(items)?;
                }
                details["analysed"] = answer["pickled"].clone();
                from_json(&answer["schema"])?
            }
        };
        details["returns"] = to_json(&row.0, &row.1);
        let names = Names::of(&rows.attributes, "A table argument");
        let mut sent = self.expressions(partition_by.as_deref().unwrap_or_default(), names)?;
        sent.extend(
            self.expressions(&order_by.iter().map(|key| key.value.clone()).collect_vec(), names)?,
        );
        sent.extend(passed.iter().map(|column| column.term()).chain(values));
        let order =
            order_by.iter().map(|key| SortOptions::new(!key.ascending, key.nulls_first)).collect();
        let work = PythonWork {
            keys: partition_by.map(|keys| keys.len()),
            order,
            ..work(PythonMode::Table, function, details, &sent)
        };
        self.python_rows(rows.plan, work, sent, passed, row)
    }

    /// Runs the function's `analyze` on a worker, with the arguments that are constants.
    fn ask_for_columns(
        &mut self,
        function: &Arc<PythonFunction>,
        mut details: Value,
        values: &[Term],
    ) -> Result<Value> {
        let constants: Vec<_> = values.iter().map(|term| term.value.constant()).try_collect()?;
        details["constant"] = constants.iter().map(Option::is_some).collect();
        let known = constants.into_iter().zip(values).map(|(constant, term)| {
            Ok(Expr::Literal(
                constant.map_or_else(|| ScalarValue::try_new_null(&term.value.data_type), Ok)?,
                None,
            ))
        });
        let (work, made) = (
            work(PythonMode::Analyse, function, details, values),
            vec![(self.column_name("answer"), types::STRING)],
        );
        let plan = Custom::plan(
            build::one_row(),
            Operation::Python(work),
            known.collect::<Result<_>>()?,
            made,
        )?;
        let answer = self.catalog.run(plan)?;
        let text = answer.first().map_or("", |batch| batch.column(0).as_string_view().value(0));
        text.parse().map_err(SparkError::plain)
    }
}
