//! Functions that take a lambda.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, UInt32Array};
use arrow::compute::{interleave, take};
use arrow::datatypes::{DataType, Int32Type};
use datafusion_common::Result;
use foldhash::HashMap;
use itertools::Itertools;

use super::maps::{self, map_type};
use crate::error::refuse;
use crate::kernel::{ElementPool, Input, Kernel, KernelCall, Lambda, Lists, added, keys, place};
use crate::registry::{Call, Definition, Family, planned};
use crate::{Shape, Typed, coerce, common_type_without_strings, types};

const fn over_parts(
    signature: &'static str,
    plan: fn(Call) -> Result<Typed>,
    kernel: Kernel,
) -> Definition {
    planned(signature, plan).with_kernel(kernel).giving_lambdas(|before| {
        Ok(match before[0].data_type {
            DataType::Map(..) => vec![part(&before[0], 0).never_null(), part(&before[0], 1)],
            _ => vec![part(&before[0], 0), Typed::literal(0)],
        })
    })
}

pub const FAMILY: Family = (
    "Higher-order functions",
    &[
        over_parts("transform(array, lambda)", array_of_results, |input| {
            let (lists, results) = each(input)?;
            lists.with_elements(results, input.returns)
        }),
        over_parts("filter(array, lambda)", |call| tested(call, None), filter),
        over_parts("map_filter(map, lambda)", |call| tested(call, None), filter),
        over_parts("exists(array, lambda)", |call| tested(call, Some(DataType::Boolean)), |input| quantify(input, true)),
        over_parts("forall(array, lambda)", |call| tested(call, Some(DataType::Boolean)), |input| quantify(input, false)),
        over_parts(
            "transform_keys(map, lambda)",
            |call| {
                let returns = map_type(&call.data_type(1), &types::part(&call.data_type(0), 1))?;
                let parts = [call.arguments[1].shape.clone(), call.arguments[0].shape.part(1)];
                Ok(run(call, returns)?.with_parts(parts))
            },
            |input| {
                let (entries, keys) = each(input)?;
                maps::build(input, &entries, &keys, entries.part(1))
            },
        ),
        over_parts("transform_values(map, lambda)", map_of_results, |input| {
            let (entries, values) = each(input)?;
            maps::build(input, &entries, entries.part(0), &values)
        }),
        planned("zip_with(array, array, lambda)", array_of_results)
            .giving_lambdas(|before| Ok(before.iter().map(|array| part(array, 0).or_null(true)).collect()))
            .with_kernel(|input| {
                let both = super::arrays::padded(input, 2)?;
                let results = input.lambdas[0].apply(input, &[&both[0].elements, &both[1].elements], &both[0].owners())?;
                both[0].with_elements(results, input.returns)
            }),
        planned("map_zip_with(map, map, lambda)", |mut call| {
            let key = common_key(&call.arguments)?.data_type;
            for map in &mut call.arguments[..2] {
                *map = coerce(call.context, map.clone(), &types::map(key.clone(), types::part(&map.data_type, 1)))?;
            }
            map_of_results(call)
        })
        .giving_lambdas(|before| Ok(vec![common_key(before)?, part(&before[0], 1).or_null(true), part(&before[1], 1).or_null(true)]))
        .with_kernel(zip_maps),
        planned("aggregate|reduce(array, any, lambda, lambda?)", |call| {
            if call.data_type(1) != call.data_type(2) {
                return call.wrong_type(&call.data_type(2));
            }
            let returns = call.data_type(call.arguments.len() - 1);
            run(call, returns)
        })
        .giving_lambdas(|before| {
            let total = before[1].clone().or_null(true);
            Ok(if before.len() == 2 { vec![total, part(&before[0], 0)] } else { vec![total] })
        })
        .with_kernel(fold)
        .shown(|name, texts| {
            let finish = if texts.len() < 4 { ", lambdafunction(namedlambdavariable(), namedlambdavariable())" } else { "" };
            format!("{name}({}{finish})", texts.join(", "))
        }),
        planned("array_sort(array, lambda?)", |call| match call.arguments.get(1).map(|lambda| &lambda.data_type) {
            None if !types::is_orderable(&call.data_type(0)) => call.wrong_type(&call.data_type(0)),
            None | Some(DataType::Int32) => {
                let returns = call.data_type(0);
                run(call, returns)
            }
            Some(other) => refuse(
                "DATATYPE_MISMATCH.UNEXPECTED_RETURN_TYPE",
                format!("The comparator of `array_sort` must give an INT, not {}.", types::sql(other)),
            ),
        })
        .giving_lambdas(|before| Ok(vec![part(&before[0], 0); 2]))
        .with_kernel(sort)
        .shown(|name, texts| {
            const V: &str = "namedlambdavariable()";
            let natural = format!(
                "lambdafunction((IF((({V} IS NULL) AND ({V} IS NULL)), 0, (IF(({V} IS NULL), 1, (IF(({V} IS NULL), -1, \
                 (IF(({V} < {V}), -1, (IF(({V} > {V}), 1, 0)))))))))), {V}, {V})"
            );
            format!("{name}({}, {})", texts[0], texts.get(1).unwrap_or(&natural))
        }),
    ],
);

fn part(of: &Typed, index: usize) -> Typed {
    Typed {
        data_type: types::part(&of.data_type, index),
        shape: of.shape.part(index),
        ..Typed::literal(0)
    }
}

fn common_key(maps: &[Typed]) -> Result<Typed> {
    let keys = [0, 1].map(|at| types::part(&maps[at].data_type, 0));
    match common_type_without_strings(&crate::Context::default(), &keys) {
        Some(data_type) => Ok(Typed { data_type, ..Typed::literal(0) }),
        None => refuse(
            "DATATYPE_MISMATCH.MAP_ZIP_WITH_DIFF_TYPES",
            "The two maps need keys of one type.",
        ),
    }
}

fn run(mut call: Call, returns: DataType) -> Result<Typed> {
    let plain = call
        .function
        .usage()
        .split(", ")
        .take_while(|parameter| !parameter.starts_with("lambda"))
        .count();
    if call.arguments.len() != plain + call.modifiers.lambdas.len() {
        let message = format!("`{}` needs a lambda, such as x -> x + 1.", call.function.usage());
        return refuse("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", message);
    }
    call.arguments.truncate(plain);
    let nullable = call.arguments.iter().any(|argument| argument.shape.nullable);
    let given = std::mem::take(&mut call.modifiers.lambdas);
    let lambdas =
        given.into_iter().map(|body| Lambda::compile(body, &mut call.arguments)).try_collect()?;
    let kernel = KernelCall { lambdas, ..KernelCall::new(call.name(), call.rules(), returns)? };
    Ok(Typed { shape: Shape::new(nullable), ..kernel.call(call.arguments) })
}

fn array_of_results(call: Call) -> Result<Typed> {
    let Typed { data_type, shape, .. } = call.arguments[call.arguments.len() - 1].clone();
    Ok(run(call, types::array(data_type))?.with_parts([shape]))
}

fn map_of_results(call: Call) -> Result<Typed> {
    let Typed { data_type, shape, .. } = call.arguments[call.arguments.len() - 1].clone();
    let (returns, key) = (
        types::map(types::part(&call.data_type(0), 0), data_type),
        call.arguments[0].shape.part(0),
    );
    Ok(run(call, returns)?.with_parts([key, shape]))
}

fn tested(mut call: Call, returns: Option<DataType>) -> Result<Typed> {
    if !matches!(call.data_type(1), DataType::Boolean | DataType::Null) {
        return call.wrong_type(&call.data_type(1));
    }
    for lambda in &mut call.modifiers.lambdas {
        lambda.body = coerce(call.context, lambda.body.clone(), &DataType::Boolean)?;
    }
    let (unknown, input_type) =
        (returns.is_some() && call.arguments[1].shape.nullable, call.data_type(0));
    Ok(run(call, returns.unwrap_or(input_type))?.or_null(unknown))
}

/// The first argument's elements, and the lambda's result for each.
fn each(input: &Input) -> Result<(Lists, ArrayRef)> {
    let lists = input.lists(0)?;
    let offered = match input.data_type(0) {
        DataType::Map(..) => [lists.part(0), lists.part(1)],
        _ => [&lists.elements, &lists.indexes()],
    };
    let results = input.lambdas[0].apply(input, &offered, &lists.owners())?;
    Ok((lists, results))
}

fn filter(input: &Input) -> Result<ArrayRef> {
    let (lists, tests) = each(input)?;
    lists.keep(|_, at| tests.is_valid(at) && tests.as_boolean().value(at))?.finish(input.returns)
}

/// An element that gives `decisive` settles its row, and those after it are not tested.
fn quantify(input: &Input, decisive: bool) -> Result<ArrayRef> {
    let lists = input.lists(0)?;
    let mut answers = (0..input.rows).map(|row| lists.span(row).map(|_| !decisive)).collect_vec();
    let mut open = (0..input.rows).filter_map(|row| Some((row, lists.span(row)?))).collect_vec();
    loop {
        open.retain(|(row, span)| !span.is_empty() && answers[*row] != Some(decisive));
        if open.is_empty() {
            return input.each_row(|row| answers[row]);
        }
        let (rows, elements) = advance(&lists, &mut open)?;
        let indexes: ArrayRef = Arc::new(Int32Array::from_value(0, rows.len()));
        let tests = input.lambdas[0].apply(input, &[&elements, &indexes], &rows)?;
        for (row, test) in rows
            .values()
            .iter()
            .zip(tests.as_boolean())
            .filter(|(_, test)| *test != Some(!decisive))
        {
            answers[*row as usize] = test;
        }
    }
}

/// Takes the next element of each of these rows.
fn advance(
    lists: &Lists,
    open: &mut [(usize, std::ops::Range<usize>)],
) -> Result<(UInt32Array, ArrayRef)> {
    let places: UInt32Array =
        open.iter_mut().map(|(_, span)| span.next().and_then(place)).collect();
    Ok((
        open.iter().map(|(row, _)| *row as u32).collect_vec().into(),
        take(&lists.elements, &places, None)?,
    ))
}

/// All rows take their first step together, then their second.
fn fold(input: &Input) -> Result<ArrayRef> {
    let (lists, mut totals) = (input.lists(0)?, input.full(1)?);
    let mut open =
        (0..input.rows).map(|row| (row, lists.span(row).unwrap_or_default())).collect_vec();
    let (mut finished, mut places) = (Vec::new(), vec![(0, 0); input.rows]);
    while !open.is_empty() {
        let [ended, going] = [true, false]
            .map(|ended| open.iter().positions(|(_, span)| span.is_empty() == ended).collect_vec());
        let chosen = |places: &[usize]| {
            take(&totals, &places.iter().copied().map(place).collect::<UInt32Array>(), None)
        };
        if !ended.is_empty() {
            ended
                .iter()
                .enumerate()
                .for_each(|(index, at)| places[open[*at].0] = (finished.len(), index));
            finished.push(chosen(&ended)?);
            totals = chosen(&going)?;
            open.retain(|(_, span)| !span.is_empty());
        }
        let (rows, elements) = advance(&lists, &mut open)?;
        totals = input.lambdas[0].apply(input, &[&totals, &elements], &rows)?;
    }
    let present = (0..input.rows).filter(|row| lists.span(*row).is_some()).collect_vec();
    let places = present.iter().map(|row| places[*row]).collect_vec();
    totals = interleave(&finished.iter().map(AsRef::as_ref).collect_vec(), &places)?;
    if let Some(finish) = input.lambdas.get(1) {
        totals = finish.apply(input, &[&totals], &present.iter().copied().map(place).collect())?;
    }
    let mut next = 0..;
    let spread = (0..input.rows).map(|row| lists.span(row).and_then(|_| next.next()));
    Ok(take(&totals, &spread.collect::<UInt32Array>(), None)?)
}

fn zip_maps(input: &Input) -> Result<ArrayRef> {
    let sides = [input.lists(0)?, input.lists(1)?];
    let key_lists = sides.iter().map(|maps| {
        Lists::of(&maps.with_elements(
            Arc::clone(maps.part(0)),
            &types::array(maps.part(0).data_type().clone()),
        )?)
    });
    let pool = ElementPool::new(key_lists.try_collect()?)?;
    let (bytes, mut sources) = (keys(&pool.elements)?, Vec::<[Option<u32>; 2]>::new());
    let all = Lists::gather(&pool.elements, input.rows, |row, picks| {
        let (Some(left), Some(right)) = (pool.span(0, row), pool.span(1, row)) else {
            return Ok(None);
        };
        let mut known = HashMap::default();
        for (side, at) in left.map(|at| (0, at)).chain(right.map(|at| (1, at))) {
            let entry = *known.entry(bytes.row(at)).or_insert(sources.len());
            if entry == sources.len() {
                picks.push(place(at));
                sources.push([None; 2]);
            }
            sources[entry][side] = place(at - side * sides[0].elements.len());
        }
        Ok(Some(()))
    })?;
    let values = |side: usize| {
        take(
            sides[side].part(1),
            &sources.iter().map(|source| source[side]).collect::<UInt32Array>(),
            None,
        )
    };
    let results =
        input.lambdas[0].apply(input, &[&all.elements, &values(0)?, &values(1)?], &all.owners())?;
    maps::build(input, &all, &all.elements, &results)
}

fn sort(input: &Input) -> Result<ArrayRef> {
    let lists = input.lists(0)?;
    let Some(compare) = input.lambdas.first() else {
        let (keys, nulls) = (keys(&lists.elements)?, lists.elements.logical_nulls());
        let key =
            |at: &usize| (nulls.as_ref().is_some_and(|nulls| nulls.is_null(*at)), keys.row(*at));
        return lists
            .choose(|_, span, picks| Ok(added(picks, span.sorted_by_key(key).map(place))))?
            .finish(input.returns);
    };
    let spans =
        (0..input.rows).filter_map(|row| Some((row as u32, lists.span(row)?))).collect_vec();
    let mut order = (0..lists.elements.len() as u32).collect_vec();
    let mut width = 1;
    // A merge sort in which every element finds its rank in the neighbouring run at once, by bisection.
    while spans.iter().any(|(_, span)| span.len() > width) {
        let mut searches = Vec::new();
        for (row, span) in &spans {
            for start in span.clone().step_by(2 * width) {
                let [middle, end] = [start + width, start + 2 * width].map(|at| at.min(span.end));
                searches.extend((start..middle).map(|at| Search {
                    row: *row,
                    at,
                    left: true,
                    range: middle..end,
                    base: middle,
                }));
                searches.extend((middle..end).map(|at| Search {
                    row: *row,
                    at,
                    left: false,
                    range: start..middle,
                    base: middle,
                }));
            }
        }
        while bisect(input, compare, &lists.elements, &order, &mut searches)? {}
        searches.sort_by_key(|search| search.at + search.range.start - search.base);
        order = searches.iter().map(|search| order[search.at]).collect();
        width *= 2;
    }
    lists.with_elements(take(&lists.elements, &UInt32Array::from(order), None)?, input.returns)
}

struct Search {
    row: u32,
    at: usize,
    /// Whether it is in the earlier of the two runs, and so goes before its equals.
    left: bool,
    /// Where in the other run it may yet belong.
    range: std::ops::Range<usize>,
    base: usize,
}

/// Halves each open search, and says whether there was any.
fn bisect(
    input: &Input,
    compare: &Lambda,
    elements: &ArrayRef,
    order: &[u32],
    searches: &mut [Search],
) -> Result<bool> {
    let mut open = searches.iter_mut().filter(|search| !search.range.is_empty()).collect_vec();
    let middle = |search: &Search| search.range.start.midpoint(search.range.end);
    let side = |left: bool| {
        let places = open
            .iter()
            .map(|search| order[if search.left == left { search.at } else { middle(search) }]);
        take(elements, &UInt32Array::from_iter_values(places), None)
    };
    let signs = compare.apply(
        input,
        &[&side(false)?, &side(true)?],
        &open.iter().map(|search| search.row).collect(),
    )?;
    if signs.null_count() > 0 {
        return refuse("COMPARATOR_RETURNS_NULL", "The comparator of `array_sort` has given null.");
    }
    for (search, sign) in open.iter_mut().zip(signs.as_primitive::<Int32Type>().values()) {
        match (*sign < 0) == search.left {
            true => search.range.start = middle(search) + 1,
            false => search.range.end = middle(search),
        }
    }
    Ok(!open.is_empty())
}
