//! Between bytes, numbers and their spellings as text.

use std::sync::LazyLock;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use data_encoding::{BASE32, BASE64, BASE64_NOPAD, Encoding, HEXUPPER, HEXUPPER_PERMISSIVE};
use datafusion_common::{Result, ScalarValue};
use itertools::Itertools;

use crate::context::Mode;
use crate::error::{error, overflow, refuse};
use crate::kernel::Input;
use crate::ops::{self, BinaryOp};
use crate::registry::{Call, Family, computed, planned, total};
use crate::{Typed, cast, types};

/// Java's MIME encoder breaks lines here.
const BASE64_LINE: usize = 76;

pub const FAMILY: Family = (
    "Encodings",
    &[
        total("base64(binary) -> string", |input| {
            let values = input.reader::<&[u8]>(0)?;
            input.write_each(|row, out| {
                for line in values.get(row)?.chunks(BASE64_LINE / 4 * 3) {
                    *out += if out.is_empty() { "" } else { "\r\n" };
                    BASE64.encode_append(line, out);
                }
                Some(())
            })
        }),
        computed("unbase64(string) -> binary", |input| {
            input.map(|text| from_base64(text).ok_or_else(|| malformed(text, "BASE64")))
        }),
        total("to_base32(binary) -> string", |input| input.map(|bytes| BASE32.encode(bytes))),
        computed("from_base32(string) -> binary", |input| {
            input.map(|text: &str| {
                let digits = text.trim_end_matches('=').to_uppercase();
                data_encoding::BASE32_NOPAD
                    .decode(digits.as_bytes())
                    .map_err(|_| malformed(text, "BASE32"))
            })
        }),
        total("hex(any)", |input| match input.data_type(0) {
            DataType::Int64 => in_bits(input, 4),
            _ => input.map(|bytes| HEXUPPER.encode(bytes)),
        })
        .planned_by(|mut call| {
            let [value] = call.take()?;
            call.arguments = vec![match value.data_type.is_numeric() {
                true => cast(call.context, value, &DataType::Int64)?,
                false => super::strings::as_bytes(&call, value)?,
            }];
            call.run(types::STRING)
        }),
        total("unhex(string) -> binary", |input| input.map(from_hex)),
        total("bin(bigint) -> string", |input| in_bits(input, 1)),
        computed("conv(string, int, int) -> string", |input| {
            input.map3(|text, from, to| convert_base(text, from, to, input.rules.mode))
        }),
        computed("to_binary|try_to_binary(string, string?) -> binary", |input| {
            let format = input.readers::<&str>(1)?.first().map_or(Some("hex"), |formats| formats.get(0));
            let read: fn(&str) -> Option<Vec<u8>> = match format.map(str::to_lowercase).as_deref() {
                None => return input.each_row(|_| None::<&[u8]>),
                Some("hex") => from_hex,
                Some("utf-8" | "utf8") => |text| Some(text.into()),
                Some("base64") => |text| {
                    let is_plain = text.chars().all(|character| {
                        character.is_ascii_alphanumeric() || character.is_whitespace() || "+/=".contains(character)
                    });
                    from_base64(text).filter(|_| is_plain)
                },
                Some(_) if input.rules.mode == Mode::Try => |_| None,
                Some(other) => {
                    let message =
                        format!("The format is 'hex', 'utf-8' or 'base64', not '{other}'.");
                    return refuse("DATATYPE_MISMATCH.INVALID_ARG_VALUE", message);
                }
            };
            input.map(|text| {
                input
                    .rules
                    .mode
                    .always()
                    .check(read(text), || malformed(text, format.unwrap_or_default()))
            })
        })
        .planned_by(|call| {
            let format = call.arguments.get(1).map(|_| call.constant(1)).transpose()?;
            let is_base64 = matches!(format, Some(ScalarValue::Utf8View(Some(name))) if name.eq_ignore_ascii_case("base64"));
            Ok(call.run_as_declared()?.or_null(!is_base64))
        }),
        computed("encode(string, string) -> binary", |input| input.map2(encode)),
        planned("decode(any, any, any...)", decode).with_kernel(|input| input.map2(decode_bytes)),
        total("ascii(string) -> int", |input| {
            input.map(|text: &str| text.chars().next().map_or(0, |first| first as i32))
        }),
        total("char|chr(bigint) -> string", |input| {
            input.map(
                |code: i64| {
                    if code < 0 { String::new() } else { char::from(code as u8).to_string() }
                },
            )
        }),
        total("is_valid_utf8(binary) -> boolean", |input| {
            input.map(|bytes| str::from_utf8(bytes).is_ok())
        }),
        total("make_valid_utf8(binary) -> string", |input| input.map(String::from_utf8_lossy)),
        computed("validate_utf8|try_validate_utf8(binary) -> string", |input| {
            input.map(|bytes| {
                let invalid = || {
                    error(
                        "INVALID_UTF8_STRING",
                        format!("Invalid UTF-8: {:.200}.", HEXUPPER.encode(bytes)),
                    )
                };
                input.rules.mode.always().check(str::from_utf8(bytes).ok(), invalid)
            })
        }),
    ],
);

fn malformed(text: &str, format: &str) -> datafusion_common::DataFusionError {
    error("CONVERSION_INVALID_INPUT", format!("The value '{text:.200}' is not valid {format}."))
}

/// With this many bits in a digit.
fn in_bits(input: &Input, bits: u32) -> Result<ArrayRef> {
    let numbers = input.reader::<i64>(0)?;
    input.write_each(|row, out| {
        let number = numbers.get(row)? as u64;
        let digit = |place| b"0123456789ABCDEF"[(number >> (place * bits)) as usize % (1 << bits)];
        out.extend(
            (0..=number.checked_ilog2().unwrap_or(0) / bits).rev().map(digit).map(char::from),
        );
        Some(())
    })
}

/// An odd digit is the first byte's.
fn from_hex(text: &str) -> Option<Vec<u8>> {
    let (odd, pairs) = text.as_bytes().split_at(text.len() % 2);
    let mut bytes = vec![0; text.len().div_ceil(2)];
    if let [digit] = odd {
        bytes[0] = char::from(*digit).to_digit(16)? as u8;
    }
    HEXUPPER_PERMISSIVE.decode_mut(pairs, &mut bytes[odd.len()..]).ok()?;
    Some(bytes)
}

/// As in MIME, whatever is no digit is skipped.
pub fn from_base64(text: &str) -> Option<Vec<u8>> {
    static LENIENT: LazyLock<Encoding> = LazyLock::new(|| {
        let mut rules = BASE64_NOPAD.specification();
        rules.check_trailing_bits = false;
        rules.encoding().unwrap_or(BASE64_NOPAD)
    });
    if let Ok(bytes) = LENIENT.decode(text.trim_end_matches('=').as_bytes()) {
        return Some(bytes);
    }
    let (digits, rest) = text.split_once('=').unwrap_or((text, ""));
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    LENIENT
        .decode(&digits.bytes().filter(is_digit).collect_vec())
        .ok()
        .filter(|_| !rest.bytes().any(|byte| is_digit(&byte)))
}

/// A number of 64 bits, which is signed only if `to` is negative.
fn convert_base(text: &str, from: i32, to: i32, mode: Mode) -> Result<Option<String>> {
    let (text, radix) = (text.trim_matches(' '), u64::from(to.unsigned_abs()));
    if !(2..=36).contains(&from) || !(2..=36).contains(&radix) || text.is_empty() {
        return Ok(None);
    }
    let mut digits = text
        .strip_prefix('-')
        .unwrap_or(text)
        .chars()
        .map_while(|digit| digit.to_digit(from as u32));
    let value = digits
        .try_fold(0_u64, |sum, digit| sum.checked_mul(from as u64)?.checked_add(digit.into()));
    let mut value = mode.check(value, || overflow("conv"))?.unwrap_or(u64::MAX);
    let (mut negative, top_bit) = (text.starts_with('-'), (value as i64) < 0);
    if negative && to > 0 {
        value = if top_bit { u64::MAX } else { value.wrapping_neg() };
    } else if to < 0 && top_bit {
        (value, negative) = (value.wrapping_neg(), true);
    }
    let rests =
        std::iter::successors(Some(value), |rest| Some(rest / radix).filter(|rest| *rest > 0));
    let mut digits =
        rests.filter_map(|rest| char::from_digit((rest % radix) as u32, 36)).collect_vec();
    digits.extend((negative && to < 0).then_some('-'));
    Ok(Some(digits.iter().rev().collect::<String>().to_uppercase()))
}

fn unknown_charset<T>(name: &str) -> Result<T> {
    let message = format!(
        "The charset is US-ASCII, ISO-8859-1, UTF-8, UTF-16BE, UTF-16LE, UTF-16 or UTF-32, not {name}."
    );
    refuse("INVALID_PARAMETER_VALUE.CHARSET", message)
}

fn miscoded(charset: &str) -> datafusion_common::DataFusionError {
    error("MALFORMED_CHARACTER_CODING", format!("The value is not valid in the charset {charset}."))
}

fn encode(text: &str, charset: &str) -> Result<Vec<u8>> {
    let (units, name) = (text.encode_utf16(), charset.to_uppercase());
    Ok(match name.as_str() {
        "UTF-8" => text.into(),
        "US-ASCII" if !text.is_ascii() => return Err(miscoded(charset)),
        "US-ASCII" | "ISO-8859-1" => {
            text.chars().map(u8::try_from).try_collect().map_err(|_| miscoded(charset))?
        }
        "UTF-16BE" => units.flat_map(u16::to_be_bytes).collect(),
        "UTF-16LE" => units.flat_map(u16::to_le_bytes).collect(),
        "UTF-16" => (!text.is_empty())
            .then_some(0xfeff)
            .into_iter()
            .chain(units)
            .flat_map(u16::to_be_bytes)
            .collect(),
        "UTF-32" => text.chars().flat_map(|character| u32::from(character).to_be_bytes()).collect(),
        _ => return unknown_charset(charset),
    })
}

fn decode_bytes(bytes: &[u8], charset: &str) -> Result<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| match bytes.as_chunks() {
        (units, []) => char::decode_utf16(units.iter().copied().map(unit)).try_collect().ok(),
        _ => None,
    };
    let text = match (charset.to_uppercase().as_str(), bytes) {
        ("UTF-8", _) => String::from_utf8(bytes.into()).ok(),
        ("US-ASCII", _) if !bytes.is_ascii() => None,
        ("US-ASCII" | "ISO-8859-1", _) => Some(bytes.iter().copied().map(char::from).collect()),
        ("UTF-16", [0xff, 0xfe, rest @ ..]) | ("UTF-16LE", rest) => utf16(rest, u16::from_le_bytes),
        ("UTF-16", [0xfe, 0xff, rest @ ..]) | ("UTF-16" | "UTF-16BE", rest) => {
            utf16(rest, u16::from_be_bytes)
        }
        ("UTF-32", _) => match bytes.strip_prefix(&[0, 0, 0xfe, 0xff]).unwrap_or(bytes).as_chunks()
        {
            (units, []) => {
                units.iter().map(|unit| char::from_u32(u32::from_be_bytes(*unit))).collect()
            }
            _ => None,
        },
        _ => return unknown_charset(charset),
    };
    text.ok_or_else(|| miscoded(charset))
}

/// With more than two arguments, it is a `CASE` in which nulls are equal.
fn decode(mut call: Call) -> Result<Typed> {
    let (context, [value]) = (call.context, call.take()?);
    if let [charset] = &call.arguments[..] {
        call.arguments = vec![
            super::strings::as_bytes(&call, value)?,
            cast(context, charset.clone(), &types::STRING)?,
        ];
        return Ok(call.run(types::STRING)?.or_null(true));
    }
    let odd = call.arguments.len() % 2 == 1;
    let otherwise =
        call.arguments.pop_if(|_| odd).unwrap_or(Typed::literal(ScalarValue::Utf8View(None)));
    let branch = |(wanted, result)| {
        let mut operands = [value.repeated()?, wanted];
        crate::chars::align(&mut operands)?;
        let [value, wanted] = operands;
        Ok((ops::binary(context, BinaryOp::NullSafeEq, value, wanted)?, result))
    };
    ops::case(
        context,
        call.arguments.into_iter().tuples().map(branch).collect::<Result<_>>()?,
        Some(otherwise),
    )
}
