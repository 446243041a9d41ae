//! Functions that measure, search, join and reshape strings.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::DataType;
use datafusion_common::Result;
use itertools::Itertools;

use super::substring::characters;
use crate::error::refuse;
use crate::kernel::Input;
use crate::registry::{Call, Family, computed, planned, total};
use crate::{Typed, coerce, types};

/// The longest string that `repeat` and the pads make.
const MAX_BYTES: usize = 256 << 20;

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
        total("reverse(string) -> string", |input| {
            input.map(|text: &str| text.chars().rev().collect::<String>())
        }),
        planned("concat(any...)", concat).with_kernel(|input| {
            let parts: Vec<_> =
                (0..input.arrays.len()).map(|at| input.reader::<&str>(at)).try_collect()?;
            input.each_row(|row| parts.iter().map(|part| part.get(row)).collect::<Option<String>>())
        }),
        planned("concat_ws(string, any...)", |call| as_text(call, true)?.run(types::STRING))
            .with_kernel(join),
        total("trim(string, string?) -> string", |input| trim(input, true, true))
            .shown(|name, texts| trimmed(name, "BOTH", texts)),
        total("ltrim(string, string?) -> string", |input| trim(input, true, false))
            .shown(|name, texts| trimmed(name, "LEADING", texts)),
        total("rtrim(string, string?) -> string", |input| trim(input, false, true))
            .shown(|name, texts| trimmed(name, "TRAILING", texts)),
        computed("lpad(string, int, string = ' ') -> string", |input| pad(input, true)),
        computed("rpad(string, int, string = ' ') -> string", |input| pad(input, false)),
        computed("repeat(string, int) -> string", |input| {
            input.map2(|text: &str, times: i32| {
                let times = times.max(0) as usize;
                check_size(text.len() * times).map(|()| text.repeat(times))
            })
        }),
        total("left(string, int) -> string", |input| {
            input.map2(|text, length: i32| characters(text, 0..length.max(0) as usize))
        }),
        total("right(string, int) -> string", |input| {
            input.map2(|text, length: i32| {
                characters(text, (count(text) - length.max(0)).max(0) as usize..text.len())
            })
        }),
        total("replace(string, string, string = '') -> string", |input| {
            input.map3(
                |text: &str, old: &str, new| {
                    if old.is_empty() { text.to_owned() } else { text.replace(old, new) }
                },
            )
        }),
        total("contains(string, string) -> boolean", |input| {
            input.map2(|text: &str, part: &str| text.contains(part))
        }),
        total("startswith(string, string) -> boolean", |input| {
            input.map2(|text: &str, part: &str| text.starts_with(part))
        }),
        total("endswith(string, string) -> boolean", |input| {
            input.map2(|text: &str, part: &str| text.ends_with(part))
        }),
        total("instr(string, string) -> int", |input| {
            input.map2(|text, part| locate(part, text, 1))
        }),
        total("locate|position(string, string, int = 1) -> int", |input| input.map3(locate)),
        computed("split_part(string, string, int) -> string", |input| {
            input.map3(|text: &str, separator: &str, place: i32| {
                let parts =
                    if separator.is_empty() { vec![text] } else { text.split(separator).collect() };
                let index = match place {
                    0 => {
                        return refuse(
                            "INVALID_INDEX_OF_ZERO",
                            "The first part has the index 1, not 0.",
                        );
                    }
                    1.. => Some(place as usize - 1),
                    _ => parts.len().checked_sub(place.unsigned_abs() as usize),
                };
                Ok(index.and_then(|index| parts.get(index).copied()).unwrap_or(""))
            })
        }),
    ],
);

fn count(text: &str) -> i32 {
    text.chars().count() as i32
}

fn check_size(bytes: usize) -> Result<()> {
    match bytes > MAX_BYTES {
        true => refuse(
            "EXCEED_LIMIT_LENGTH",
            format!("A string may have at most {} MiB.", MAX_BYTES >> 20),
        ),
        false => Ok(()),
    }
}

fn concat(call: Call) -> Result<Typed> {
    let is_binary = |value: &Typed| value.data_type == types::BINARY;
    if !call.arguments.is_empty() && call.arguments.iter().all(is_binary) {
        return call.wrong_type(&types::BINARY);
    }
    as_text(call, false)?.run(types::STRING)
}

/// Casts each argument to a string or, if `arrays` are allowed and it is one, to strings.
fn as_text(mut call: Call, arrays: bool) -> Result<Call> {
    for argument in std::mem::take(&mut call.arguments) {
        let to = match &argument.data_type {
            DataType::List(_) if arrays => types::array(types::STRING),
            DataType::List(_) | DataType::Map(..) => return call.wrong_type(&argument.data_type),
            _ => types::STRING,
        };
        call.arguments.push(coerce(call.context, argument, &to)?);
    }
    Ok(call)
}

/// Leaves nulls out.
fn join(input: &Input) -> Result<ArrayRef> {
    let separators = input.reader::<&str>(0)?;
    let columns: Vec<_> = (1..input.arrays.len()).map(|at| input.full(at)).try_collect()?;
    input.each_row(|row| {
        let mut parts = columns.iter().filter(|column| column.is_valid(row)).flat_map(|column| {
            let (texts, places) = match column.as_list_opt::<i32>() {
                Some(lists) => {
                    let ends = lists.value_offsets();
                    (lists.values().as_string_view(), ends[row] as usize..ends[row + 1] as usize)
                }
                None => (column.as_string_view(), row..row + 1),
            };
            places.filter(|at| texts.is_valid(*at)).map(|at| texts.value(at))
        });
        Some(parts.join(separators.get(row)?))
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

fn pad(input: &Input, before: bool) -> Result<ArrayRef> {
    input.map3(|text, length: i32, filler: &str| -> Result<_> {
        let length = length.max(0) as usize;
        let kept = characters(text, 0..length);
        let missing = length - kept.chars().count();
        check_size(missing * filler.len() / filler.chars().count().max(1))?;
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
