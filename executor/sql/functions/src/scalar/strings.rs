//! Functions that measure, search, join and reshape strings.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::DataType;
use datafusion_common::Result;
use itertools::Itertools;

use super::substring::characters;
use crate::error::{index_of_zero, refuse};
use crate::kernel::{Budget, Input, MAX_BYTES, append, check_size};
use crate::registry::{Call, Family, computed, planned, total};
use crate::{Typed, coerce, ops, types};

pub const FAMILY: Family = (
    "Strings",
    &[
        total("length|len|char_length|character_length(string or binary) -> int", |input| {
            match input.data_type(0) {
                DataType::BinaryView => input.map(|bytes: &[u8]| bytes.len() as i32),
                _ => input.map(count),
            }
        }),
        total("upper|ucase(string) -> string", |input| input.map(str::to_uppercase)),
        total("lower|lcase(string) -> string", |input| input.map(str::to_lowercase)),
        total("octet_length(string or binary) -> int", |input| bytes_times(input, 1)),
        total("bit_length(string or binary) -> int", |input| bytes_times(input, 8)),
        total("reverse(any)", |input| match *input.returns {
            types::BINARY => {
                input.map(|bytes: &[u8]| bytes.iter().rev().copied().collect::<Vec<_>>())
            }
            _ => input.map(|text: &str| text.chars().rev().collect::<String>()),
        })
        .planned_by(|call| match call.data_type(0) {
            array @ DataType::List(_) => {
                call.context.rules().kernel("reverse_list", call.arguments, array)
            }
            types::BINARY => call.run(types::BINARY),
            _ => as_text(call, false)?.run(types::STRING),
        }),
        planned("concat(any...)", concat).with_kernel(|input| {
            if *input.returns == types::BINARY {
                let (parts, budget) = (input.readers::<&[u8]>(0)?, Budget::default());
                return input.each_row(|row| {
                    let all = parts.iter().map(|part| part.get(row)).collect::<Option<Vec<_>>>()?;
                    Some(
                        budget
                            .spend(all.iter().map(|part| part.len()).sum())
                            .map(|()| all.concat()),
                    )
                });
            }
            let parts = input.readers::<&str>(0)?;
            input.write_limited(|row, out| {
                parts.iter().try_for_each(|part| part.get(row).map(|text| append(out, text)))
            })
        }),
        planned("elt(int, any, any...)", |mut call| {
            let [position] = call.take()?;
            let call = if call.arguments.iter().all(|argument| argument.data_type == types::BINARY)
            {
                call
            } else {
                as_text(call, false)?
            };
            let (context, returns) = (call.context, call.data_type(0));
            let index =
                ops::binary(context, ops::BinaryOp::Subtract, position, Typed::literal(1_i64))?;
            context.rules().kernel(
                "subscript",
                [context.call("array", call.arguments)?, index],
                returns,
            )
        }),
        planned("btrim(string, string?)", |call| {
            call.context.call("trim", call.arguments.into_iter().rev().collect_vec())
        }),
        computed("space(int) -> string", |input| {
            let budget = Budget::default();
            input.map(|count: i32| {
                budget.spend(count.max(0) as usize).map(|()| " ".repeat(count.max(0) as usize))
            })
        }),
        planned("concat_ws(string, any...)", |call| {
            let nullable = call.arguments[0].shape.nullable;
            Ok(as_text(call, true)?.run(types::STRING)?.never_null().or_null(nullable))
        })
        .with_kernel(join),
        total("trim(string, string?) -> string", |input| trim(input, true, true))
            .shown(|name, texts| trimmed(name, "BOTH", texts)),
        total("ltrim(string, string?) -> string", |input| trim(input, true, false))
            .shown(|name, texts| trimmed(name, "LEADING", texts)),
        total("rtrim(string, string?) -> string", |input| trim(input, false, true))
            .shown(|name, texts| trimmed(name, "TRAILING", texts)),
        computed("lpad(string or binary, int, string or binary?)", |input| pad(input, true))
            .planned_by(with_filler)
            .shown(padded),
        computed("rpad(string or binary, int, string or binary?)", |input| pad(input, false))
            .planned_by(with_filler)
            .shown(padded),
        computed("repeat(string, int) -> string", |input| {
            let budget = Budget::default();
            input.map2(|text: &str, times: i32| {
                let times = times.max(0) as usize;
                budget.spend(text.len() * times).map(|()| text.repeat(times))
            })
        }),
        planned("left(string or binary, int)", |mut call| {
            let [value, length] = call.take()?;
            call.context.call("substring", [value, Typed::literal(1), length])
        }),
        total("right(string, int) -> string", |input| {
            input.map2(|text, length: i32| {
                characters(text, (count(text) - length.max(0)).max(0) as usize..text.len())
            })
        }),
        total("replace(string, string, string = '') -> string", replace),
        total("contains(string, string) -> boolean", |input| {
            input.map2(|text: &str, part: &str| text.contains(part))
        }),
        total("startswith(string, string) -> boolean", |input| {
            input.map2(|text: &str, part: &str| text.starts_with(part))
        }),
        total("endswith(string, string) -> boolean", |input| {
            input.map2(|text: &str, part: &str| text.ends_with(part))
        }),
        computed("instr(string, string, int?, int?) -> int", |input| match input.arrays.len() {
            2 => input.map2(|text, part| locate(part, text, 1)),
            3 => input.map3(|text, part, from| occurrence(text, part, from, 1)),
            _ => input.map4(occurrence),
        })
        .shown(|name, texts| {
            format!("{name}({}{})", texts.join(", "), if texts.len() == 3 { ", 1" } else { "" })
        }),
        total("locate|position(string, string, int = 1) -> int", |input| {
            let (parts, texts, starts) = (input.reader(0)?, input.reader(1)?, input.reader(2)?);
            input.each_row(|row| {
                starts
                    .get(row)
                    .map_or(Some(0), |from| Some(locate(parts.get(row)?, texts.get(row)?, from)))
            })
        })
        .sees_nulls(),
        computed("split_part(string, string, int) -> string", |input| {
            input.map3(|text: &str, separator: &str, place: i32| {
                let parts =
                    || text.splitn(if separator.is_empty() { 1 } else { usize::MAX }, separator);
                let index = match place {
                    0 => return Err(index_of_zero()),
                    1.. => Some(place as usize - 1),
                    _ => parts().count().checked_sub(place.unsigned_abs() as usize),
                };
                Ok(index.and_then(|index| parts().nth(index)).unwrap_or(""))
            })
        }),
    ],
);

fn count(text: &str) -> i32 {
    text.chars().count() as i32
}

fn replace(input: &Input) -> Result<ArrayRef> {
    let budget = Budget::default();
    input.map3(|text: &str, old: &str, new: &str| -> Result<_> {
        if old.is_empty() {
            return budget.keep(text.to_owned());
        }
        // Matches are counted first only where the result could be too long.
        if text.len() * new.len() > MAX_BYTES {
            let matches = text.matches(old).count();
            check_size(text.len() - matches * old.len() + matches * new.len())?;
        }
        budget.keep(text.replace(old, new))
    })
}

fn concat(call: Call) -> Result<Typed> {
    let is_binary = |value: &Typed| value.data_type == types::BINARY;
    if !call.arguments.is_empty() && call.arguments.iter().all(is_binary) {
        return call.run(types::BINARY);
    }
    if call.arguments.iter().any(|argument| matches!(argument.data_type, DataType::List(_))) {
        return super::arrays::concat(call);
    }
    as_text(call, false)?.run(types::STRING)
}

/// Casts each argument to a string or, if `arrays` are allowed and it is one, to strings.
fn as_text(mut call: Call, arrays: bool) -> Result<Call> {
    for argument in std::mem::take(&mut call.arguments) {
        let to = match &argument.data_type {
            DataType::List(_) if arrays => types::array(types::STRING),
            nested if !types::parts(nested).is_empty() => {
                return call.wrong_type(&argument.data_type);
            }
            _ => types::STRING,
        };
        call.arguments.push(coerce(call.context, argument, &to)?);
    }
    Ok(call)
}

/// The kernel of `concat_ws`, which leaves nulls out.
fn join(input: &Input) -> Result<ArrayRef> {
    let separators = input.reader::<&str>(0)?;
    let columns: Vec<_> = (1..input.arrays.len()).map(|at| input.full(at)).try_collect()?;
    let columns = columns.iter().map(|column| match column.as_list_opt::<i32>() {
        Some(lists) => (lists.values().as_string_view(), Some(lists)),
        None => (column.as_string_view(), None),
    });
    let columns = columns.collect_vec();
    input.write_limited(|row, out| {
        let (separator, mut before) = (separators.get(row)?, "");
        for (texts, lists) in &columns {
            let places = match lists.map(|lists| (lists.is_valid(row), lists.value_offsets())) {
                Some((true, ends)) => ends[row] as usize..ends[row + 1] as usize,
                Some(_) => continue,
                None => row..row + 1,
            };
            for at in places.filter(|at| texts.is_valid(*at)) {
                append(out, std::mem::replace(&mut before, separator));
                append(out, texts.value(at));
            }
        }
        Some(())
    })
}

/// With two arguments, the characters to remove come first.
fn trim<'a>(input: &Input<'a>, start: bool, end: bool) -> Result<ArrayRef> {
    let strip = |unwanted: &str, text: &'a str| {
        let text = text.trim_start_matches(|next| start && unwanted.contains(next));
        text.trim_end_matches(|next| end && unwanted.contains(next))
    };
    if input.arrays.len() == 1 { input.map(|text| strip(" ", text)) } else { input.map2(strip) }
}

fn trimmed(name: &str, side: &str, texts: &[String]) -> String {
    match texts {
        [unwanted, text] => format!("TRIM({side} {unwanted} FROM {text})"),
        _ => format!("{name}({})", texts.concat()),
    }
}

/// Binary stays binary only if the filler is too.
fn with_filler(mut call: Call) -> Result<Typed> {
    if call.arguments.len() == 2 {
        let is_binary = call.data_type(0) == types::BINARY;
        call.arguments.push(coerce(
            call.context,
            Typed::literal(if is_binary { "\0" } else { " " }),
            &call.data_type(0),
        )?);
    }
    let returns =
        if call.data_type(0) == call.data_type(2) { call.data_type(0) } else { types::STRING };
    for place in [0, 2] {
        call.arguments[place] = coerce(call.context, call.arguments[place].clone(), &returns)?;
    }
    call.run(returns)
}

fn padded(name: &str, texts: &[String]) -> String {
    format!("{name}({}{})", texts.join(", "), if texts.len() < 3 { ",  " } else { "" })
}

fn pad(input: &Input, before: bool) -> Result<ArrayRef> {
    let budget = Budget::default();
    if *input.returns == types::BINARY {
        return input.map3(|bytes: &[u8], length: i32, filler: &[u8]| -> Result<_> {
            let length = length.max(0) as usize;
            budget.spend(length)?;
            let kept = &bytes[..length.min(bytes.len())];
            let padding = filler.iter().copied().cycle().take(length - kept.len()).collect_vec();
            Ok(if before { [&padding, kept].concat() } else { [kept, &padding].concat() })
        });
    }
    input.map3(|text, length: i32, filler: &str| -> Result<_> {
        let length = length.max(0) as usize;
        let kept = characters(text, 0..length);
        let missing = length - kept.chars().count();
        budget.spend(kept.len() + missing * filler.len() / filler.chars().count().max(1))?;
        let padding: String = filler.chars().cycle().take(missing).collect();
        Ok(if before { padding + kept } else { kept.to_owned() + &padding })
    })
}

/// Where `part` first stands at or after the place `from`. Places count from 1, and 0 is nowhere.
fn locate(part: &str, text: &str, from: i32) -> i32 {
    if from < 1 || part.is_empty() {
        return i32::from(from >= 1);
    }
    let rest = characters(text, from as usize - 1..text.len().max(from as usize));
    rest.find(part).map_or(0, |offset| from + count(&rest[..offset]))
}

/// As [`locate`], for the `nth` match. From a negative place it counts and looks backwards.
fn occurrence(text: &str, part: &str, from: i32, nth: i32) -> Result<i32> {
    if nth < 1 {
        return refuse(
            "INVALID_PARAMETER_VALUE.OCCURRENCE",
            format!("The occurrence must be positive, not {nth}."),
        );
    }
    let starts = text
        .char_indices()
        .zip(1..)
        .filter(|((at, _), _)| text[*at..].starts_with(part))
        .map(|(_, place)| place);
    let found = match from {
        _ if part.is_empty() => Some(1),
        0 => None,
        1.. => starts.filter(|place| *place >= from).nth(nth as usize - 1),
        _ => {
            let last = count(text) + 1 + from;
            starts
                .take_while(|place| *place <= last)
                .collect_vec()
                .into_iter()
                .nth_back(nth as usize - 1)
        }
    };
    Ok(found.unwrap_or(0))
}

fn bytes_times(input: &Input, factor: i32) -> Result<ArrayRef> {
    match input.data_type(0) {
        DataType::BinaryView => input.map(|bytes: &[u8]| (bytes.len() as i32).wrapping_mul(factor)),
        _ => input.map(|text: &str| (text.len() as i32).wrapping_mul(factor)),
    }
}

/// Binary as it is, and any other plain value as the bytes of its text.
pub(super) fn as_bytes(call: &Call, value: Typed) -> Result<Typed> {
    match &value.data_type {
        &types::BINARY => Ok(value),
        nested if !types::parts(nested).is_empty() => call.wrong_type(nested),
        _ => coerce(call.context, coerce(call.context, value, &types::STRING)?, &types::BINARY),
    }
}

#[cfg(test)]
mod tests {

    use crate::testing::{NULL, call, eval};

    #[test]
    fn lengths_and_positions_count_characters() {
        assert_eq!(eval!("length", "héllo"), "5");
        assert_eq!(eval!("instr", "héllo", "l"), "3");
        assert_eq!(eval!("substr", "héllo", 2), "éllo");
    }

    #[test]
    fn a_substring_may_start_at_zero_or_from_the_end() {
        assert_eq!(eval!("substring", "hello", 0, 2), "he");
        assert_eq!(eval!("substring", "hello", -3, 2), "ll");
    }

    #[test]
    fn a_null_makes_concat_null_but_concat_ws_skips_it() {
        assert_eq!(eval!("concat", "a", NULL), "NULL");
        assert_eq!(
            eval!("concat_ws", "-", "a", NULL, call!("array", "b", NULL, "c"), 1),
            "a-b-c-1"
        );
    }

    #[test]
    fn padding_repeats_the_filler_or_cuts_the_string() {
        assert_eq!(eval!("rpad", "é", 4, "ab"), "éaba");
        assert_eq!(eval!("lpad", "hello", 2), "he");
        assert_eq!(eval!("lpad", "a", 3, ""), "a");
    }

    #[test]
    fn the_characters_to_trim_come_first() {
        assert_eq!(eval!("ltrim", "xy", "xyaxy"), "axy");
    }

    #[test]
    fn split_keeps_empty_parts_and_stops_at_its_limit() {
        assert_eq!(eval!("split", "a,b,,", ","), "[a, b, , ]");
        assert_eq!(eval!("split", "a1b22c", "[0-9]+", 2), "[a, b22c]");
    }

    #[test]
    fn split_part_counts_from_either_end_but_not_from_zero() {
        assert_eq!(eval!("split_part", "a.b.c", ".", -1), "c");
        assert_eq!(eval!("split_part", "a.b", ".", 5), "");
        assert_eq!(eval!("split_part", "a", ".", 0), "error INVALID_INDEX_OF_ZERO");
    }
}
