//! Functions that search, cut and extend arrays.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StructArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::DataType;
use datafusion_common::Result;
use foldhash::HashMap;
use itertools::Itertools;

use crate::coercion::{common_shape, unify};
use crate::error::{index_of_zero, refuse};
use crate::kernel::{
    Budget, ElementPool, Input, Lists, Reader, added, append, check_elements, keys, place,
};
use crate::registry::{Call, Family, computed, planned, total};
use crate::{Shape, Typed, coerce, common_type_without_strings, types};

pub const FAMILY: Family = (
    "Arrays and structs",
    &[
        total("array_size(array) -> int", |input| {
            let lists = input.lists(0)?;
            input.each_row(|row| lists.span(row).map(|span| span.len() as i32))
        }),
        total("array_contains(ordered array, any)", |input| {
            search(input, |found, has_nulls| {
                (found.is_some() || !has_nulls).then_some(found.is_some())
            })
        })
        .planned_by(|call| {
            let nullable = call.arguments[0].shape.part(0).nullable;
            Ok(with_element(call, 1)?.run(DataType::Boolean)?.or_null(nullable))
        }),
        total("array_position(ordered array, any)", |input| {
            search(input, |found, _| Some(found.map_or(0, |index| index as i64 + 1)))
        })
        .planned_by(|call| with_element(call, 1)?.run(DataType::Int64)),
        total("array_remove(ordered array, any)", |input| {
            let (lists, unwanted) = (input.lists(0)?, input.full(1)?);
            let (element_keys, theirs) = (keys(&lists.elements)?, keys(&unwanted)?);
            let kept = lists.choose(|row, span, picks| {
                let others = span.filter(|at| element_keys.row(*at) != theirs.row(row));
                Ok(unwanted.is_valid(row).then(|| picks.extend(others.map(place))))
            });
            kept?.finish(input.returns)
        })
        .planned_by(|call| of_same_type(with_element(call, 1)?)),
        total("array_compact(array)", |input| {
            let lists = input.lists(0)?;
            let nulls = lists.elements.logical_nulls();
            lists
                .keep(|_, at| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(at)))?
                .finish(input.returns)
        })
        .planned_by(|call| {
            let element = Shape { nullable: false, ..call.arguments[0].shape.part(0) };
            Ok(of_same_type(call)?.with_parts([element]))
        }),
        planned("array_append(array, any)", |call| insert_at(call, -1)),
        planned("array_prepend(array, any)", |call| insert_at(call, 1)),
        planned("array_insert(array, int, any)", |call| {
            Ok(of_same_type(with_element(call, 2)?)?.with_parts([Shape::default()]))
        })
        .with_kernel(insert),
        planned("array_repeat(any, int)", |call| {
            let (returns, element) =
                (types::array(call.data_type(0)), call.arguments[0].shape.clone());
            let nullable = call.arguments[1].shape.nullable;
            Ok(Typed { shape: Shape::new(nullable).with_parts([element]), ..call.run(returns)? })
        })
        .with_kernel(|input| {
            let counts = input.reader::<i32>(1)?;
            let repeated = Lists::gather(&input.full(0)?, input.rows, |row, picks| {
                let Some(count) = counts.get(row).map(|count| count.max(0) as usize) else {
                    return Ok(None);
                };
                check_elements(picks.len() + count)?;
                Ok(added(picks, std::iter::repeat_n(place(row), count)))
            });
            repeated?.finish(input.returns)
        }),
        computed("slice(array, int, int) -> same", slice),
        total("flatten(array of array)", |input| {
            let outer = input.lists(0)?;
            let inner = Lists::of(&outer.elements)?;
            let joined = Lists::gather(&inner.elements, input.rows, |row, picks| {
                let add = |at| added(picks, inner.span(at)?.map(place));
                Ok(outer.span(row).and_then(|mut span| span.try_for_each(add)))
            });
            joined?.finish(input.returns)
        })
        .planned_by(|call| {
            let (returns, outer) = (types::part(&call.data_type(0), 0), &call.arguments[0].shape);
            let shape = outer.part(0).or_null(outer.nullable);
            Ok(Typed { shape, ..call.run(returns)? })
        }),
        total("concat_lists", |input| concatenated(input)?.finish(input.returns)),
        total("reverse_list", |input| {
            input
                .lists(0)?
                .choose(|_, span, picks| Ok(added(picks, span.rev().map(place))))?
                .finish(input.returns)
        }),
        planned("sort_array(ordered array, boolean = true)", |mut call| {
            let (returns, [values, ascending]) = (call.data_type(0), call.take()?);
            call.context.rules().kernel("sort_by", [values.repeated()?, values, ascending], returns)
        }),
        total("sort_by", |input| {
            let (keys, ascending) = (keys(&input.lists(1)?.elements)?, input.reader::<bool>(2)?);
            let sorted = input.lists(0)?.choose(|row, span, picks| {
                let Some(ascending) = ascending.get(row) else { return Ok(None) };
                let order = |a: &usize, b: &usize| keys.row(*a).cmp(&keys.row(*b));
                Ok(added(
                    picks,
                    span.sorted_by(|a, b| if ascending { order(a, b) } else { order(b, a) })
                        .map(place),
                ))
            });
            sorted?.finish(input.returns)
        }),
        total("array_max(ordered array)", |input| extreme(input, true)).planned_by(of_element_type),
        total("array_min(ordered array)", |input| extreme(input, false))
            .planned_by(of_element_type),
        total("array_join(array of string, string, string?) -> string", |input| {
            let (lists, others) = (input.lists(0)?, input.readers::<&str>(1)?);
            let texts = Reader::<&str>::new(&lists.elements)?;
            input.write_limited(|row, out| {
                let for_null =
                    others.get(1).map_or(Some(None), |reader| reader.get(row).map(Some))?;
                let (separator, mut before) = (others[0].get(row)?, "");
                for text in lists.span(row)?.filter_map(|at| texts.get(at).or(for_null)) {
                    append(out, std::mem::replace(&mut before, separator));
                    append(out, text);
                }
                Some(())
            })
        }),
        total("join_all", |input| {
            let lists = input.lists(0)?;
            let [parts, separators] = [&lists.elements, &input.arrays[1]]
                .map(|texts| arrow::compute::cast(texts, &types::BINARY));
            let (parts, separators) = (parts?, separators?);
            let separator = separators.as_binary_view().iter().next().flatten().unwrap_or_default();
            let budget = Budget::default();
            input.each_row(|row| {
                let span = lists.span(row).filter(|span| !span.is_empty())?;
                let all = span.map(|at| parts.as_binary_view().value(at)).collect_vec();
                // The parts are in memory already: only the separators are new.
                Some(budget.spend(separator.len() * (all.len() - 1)).map(|()| all.join(separator)))
            })
        })
        .sees_nulls(),
        total("arrays_zip(array...)", zip).planned_by(|call| {
            let fields = call.arguments.iter().enumerate().map(|(place, argument)| {
                let name = call.modifiers.names.get(place).cloned().flatten();
                (name.unwrap_or_else(|| place.to_string()), types::part(&argument.data_type, 0))
            });
            let returns = types::array(types::structure(fields));
            Ok(call.run(returns)?.with_parts([Shape::new(false)]))
        }),
        total("element_indexes", |input| {
            let lists = input.lists(0)?;
            lists.with_elements(lists.indexes(), input.returns)
        }),
    ],
);

pub(super) fn of_same_type(call: Call) -> Result<Typed> {
    let returns = call.data_type(0);
    call.run(returns)
}

fn of_element_type(call: Call) -> Result<Typed> {
    let returns = types::part(&call.data_type(0), 0);
    call.run(returns)
}

/// Brings the array's elements and the argument `index` to one type.
fn with_element(mut call: Call, index: usize) -> Result<Call> {
    let given = [types::part(&call.data_type(0), 0), call.data_type(index)];
    let Some(to) = common_type_without_strings(call.context, &given) else {
        let [element, value] = given.each_ref().map(types::sql);
        let message =
            format!("`{}` cannot take an array of {element} with a {value}.", call.name());
        return refuse("DATATYPE_MISMATCH.ARRAY_FUNCTION_DIFF_TYPES", message);
    };
    for (place, to) in [(0, types::array(to.clone())), (index, to)] {
        call.arguments[place] = coerce(call.context, call.arguments[place].clone(), &to)?;
    }
    Ok(call)
}

fn insert_at(mut call: Call, position: i32) -> Result<Typed> {
    let [array, value] = call.take()?;
    call.context.call("array_insert", [array, Typed::literal(position), value])
}

/// `answer` gets the index of the first equal element, and whether any is null.
fn search<O: crate::kernel::Output>(
    input: &Input,
    answer: fn(Option<usize>, bool) -> Option<O>,
) -> Result<ArrayRef> {
    let (lists, wanted) = (Lists::of(&input.arrays[0])?, input.full(1)?);
    let (element_keys, theirs) = (keys(&lists.elements)?, keys(&wanted)?);
    let (absent, holes) = (wanted.logical_nulls(), lists.elements.logical_nulls());
    let is_given = |row: usize| absent.as_ref().is_none_or(|nulls| nulls.is_valid(row));
    // Every row looks into one constant array.
    if lists.rows() < input.rows {
        let firsts: HashMap<_, _> =
            (0..lists.elements.len()).rev().map(|at| (element_keys.row(at), at)).collect();
        let has_nulls = holes.as_ref().is_some_and(|holes| holes.null_count() > 0);
        return input.each_row(|row| {
            lists.span(0).filter(|_| is_given(row))?;
            answer(firsts.get(&theirs.row(row)).copied(), has_nulls)
        });
    }
    input.each_row(|row| {
        let span = lists.span(row).filter(|_| is_given(row))?;
        let has_nulls =
            holes.as_ref().is_some_and(|holes| span.clone().any(|at| holes.is_null(at)));
        answer(span.into_iter().position(|at| element_keys.row(at) == theirs.row(row)), has_nulls)
    })
}

fn insert(input: &Input) -> Result<ArrayRef> {
    let (pool, positions) =
        (ElementPool::new(vec![input.lists(0)?, input.singletons(2)?])?, input.reader::<i64>(1)?);
    let inserted = Lists::gather(&pool.elements, input.rows, |row, picks| {
        let (Some(span), Some(new), Some(position)) =
            (pool.span(0, row), pool.span(1, row), positions.get(row))
        else {
            return Ok(None);
        };
        if position == 0 {
            return Err(index_of_zero());
        }
        let length = span.len() as i64;
        let index = if position > 0 { position - 1 } else { length + position + 1 };
        check_elements(picks.len() as i64 + position.abs())?;
        let old =
            |index: i64| (0..length).contains(&index).then(|| (span.start as i64 + index) as u32);
        picks.extend((0..index).map(old).chain([place(new.start)]).chain((index..length).map(old)));
        Ok(Some(()))
    });
    inserted?.finish(input.returns)
}

fn slice(input: &Input) -> Result<ArrayRef> {
    let (starts, lengths) = (input.reader::<i64>(1)?, input.reader::<i64>(2)?);
    let cut = input.lists(0)?.choose(|row, span, picks| {
        let (Some(start), Some(length)) = (starts.get(row), lengths.get(row)) else {
            return Ok(None);
        };
        if start == 0 {
            return refuse(
                "INVALID_PARAMETER_VALUE.START",
                "The start of a slice is not 0: indexes start at 1.",
            );
        }
        if length < 0 {
            return refuse(
                "INVALID_PARAMETER_VALUE.LENGTH",
                format!("A slice cannot have the length {length}."),
            );
        }
        let skipped =
            usize::try_from(if start > 0 { start - 1 } else { span.len() as i64 + start });
        Ok(added(picks, span.skip(skipped.unwrap_or(usize::MAX)).take(length as usize).map(place)))
    });
    cut?.finish(input.returns)
}

/// Each row's elements from all arguments in turn, or null where any argument is null.
pub(super) fn concatenated(input: &Input) -> Result<Lists> {
    let pool = input.pool()?;
    Lists::gather(&pool.elements, input.rows, |row, picks| {
        Ok((0..input.arrays.len()).try_for_each(|at| added(picks, pool.span(at, row)?.map(place))))
    })
}

pub(super) fn concat(call: Call) -> Result<Typed> {
    let (arrays, to) = unify(call.context, call.name(), call.arguments)?;
    let shape = common_shape(&arrays);
    Ok(Typed { shape, ..call.context.rules().kernel("concat_lists", arrays, to)? })
}

fn extreme(input: &Input, greatest: bool) -> Result<ArrayRef> {
    let lists = input.lists(0)?;
    let keys = keys(&lists.elements)?;
    let best = |row| {
        let (present, key) =
            (lists.span(row)?.filter(|at| lists.elements.is_valid(*at)), |at: &usize| {
                keys.row(*at)
            });
        place(if greatest { present.rev().max_by_key(key) } else { present.min_by_key(key) }?)
    };
    Ok(take(&lists.elements, &(0..input.rows).map(best).collect::<UInt32Array>(), None)?)
}

/// Each argument's elements, with nulls added to make each row as long as its longest.
pub(super) fn padded(input: &Input, count: usize) -> Result<Vec<Lists>> {
    let all: Vec<_> = (0..count).map(|at| input.lists(at)).try_collect()?;
    let longest =
        |row| all.iter().try_fold(0, |most, lists| Some(lists.span(row)?.len().max(most)));
    let pad = |lists: &Lists| {
        lists.choose(|row, span, picks| {
            Ok(longest(row).map(|length| picks.extend(span.map(place).pad_using(length, |_| None))))
        })
    };
    all.iter().map(pad).collect()
}

fn zip(input: &Input) -> Result<ArrayRef> {
    let (all, element) = (padded(input, input.arrays.len())?, types::element(input.returns));
    let Some(first) = all.first() else {
        return Lists::regular(arrow::array::new_empty_array(element), 0, input.rows)
            .finish(input.returns);
    };
    let columns = all.iter().map(|lists| Arc::clone(&lists.elements)).collect();
    first.with_elements(
        Arc::new(StructArray::try_new(types::parts(element).into(), columns, None)?),
        input.returns,
    )
}
