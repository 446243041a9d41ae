//! `format_string` and `format_number`, which follow Java's formatters.

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::DataType;
use datafusion_common::Result;
use itertools::Itertools;

use crate::decimal::Digits;
use crate::error::{refuse, unsupported};
use crate::interval::IntervalType;
use crate::kernel::{Budget, Input, Reader, check_size};
use crate::registry::{Family, computed};
use crate::types::{self, Width};
use crate::{cast, text};

pub const FAMILY: Family = (
    "Strings",
    &[
        computed("format_string|printf(string, any...) -> string", format_string)
            .sees_nulls()
            .planned_by(|mut call| {
                // Spark hands Java the number that stands for a time.
                for value in &mut call.arguments {
                    match value.data_type {
                        DataType::Date32 => {
                            *value = call.context.call("unix_date", [value.clone()])?
                        }
                        DataType::Timestamp(..) => {
                            *value = call.context.call("unix_micros", [value.clone()])?
                        }
                        ref data_type if IntervalType::of(data_type).is_some() => {
                            let rules = call.context.rules();
                            *value =
                                rules.kernel("interval_amount", [value.clone()], DataType::Int64)?
                        }
                        _ => {}
                    }
                }
                call.run_as_declared()
            }),
        computed("format_number(numeric, any)", format_number).planned_by(|mut call| {
            if call.data_type(1) != types::STRING {
                call.arguments[1] =
                    cast(call.context, call.arguments[1].clone(), &DataType::Int32)?;
            }
            call.run(types::STRING)
        }),
    ],
);

/// A number's sign and digits.
pub struct DecimalText {
    pub negative: bool,
    pub whole: String,
    pub fraction: String,
}

impl DecimalText {
    pub fn of(plain: &str) -> Self {
        let digits = plain.trim_start_matches('-');
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        Self { negative: plain.starts_with('-'), whole: whole.into(), fraction: fraction.into() }
    }

    /// Leaves exactly so many digits in the fraction. A tie goes up, or else to an even digit.
    fn rounded(mut self, places: usize, ties_up: bool) -> Self {
        if self.fraction.len() == places {
            return self;
        }
        let dropped = self.fraction.split_off(places.min(self.fraction.len()));
        let mut digits = [self.whole.as_bytes(), self.fraction.as_bytes()].concat();
        digits.resize(self.whole.len() + places, b'0');
        let (dropped, is_odd) =
            (dropped.trim_end_matches('0'), digits.last().is_some_and(|digit| digit % 2 == 1));
        if dropped > "5" || dropped == "5" && (ties_up || is_odd) {
            let nines = digits.iter().rev().take_while(|digit| **digit == b'9').count();
            let first = digits.len() - nines;
            digits[first..].fill(b'0');
            if first == 0 { digits.insert(0, b'1') } else { digits[first - 1] += 1 }
        }
        let mut whole = String::from_utf8_lossy(&digits).into_owned();
        Self { negative: self.negative, fraction: whole.split_off(whole.len() - places), whole }
    }

    fn unsigned(&self, group: usize) -> String {
        let mut out = String::with_capacity(2 * self.whole.len() + self.fraction.len());
        for (at, digit) in self.whole.char_indices() {
            out.extend((at > 0 && (self.whole.len() - at).is_multiple_of(group)).then_some(','));
            out.push(digit);
        }
        out.extend([if self.fraction.is_empty() { "" } else { "." }, &self.fraction]);
        out
    }
}

fn format_number(input: &Input) -> Result<ArrayRef> {
    let (values, is_float) = (input.full(0)?, input.data_type(0).is_floating());
    let (texts, doubles) = (text::to_strings(&values, input.rules.zone)?, input.reader::<f64>(0)?);
    let patterns = match input.data_type(1) {
        DataType::Int32 => {
            Input { arrays: &input.arrays[1..], rows: input.arrays[1].len(), ..*input }.map(
                |places: i32| {
                    (places >= 0).then(|| format!("#,##0.{}", "0".repeat(places.min(340) as usize)))
                },
            )?
        }
        _ => input.full(1)?,
    };
    let patterns = Reader::<&str>::new(&patterns)?;
    let mut last: Option<(&str, Pattern)> = None;
    input.each_row(|row| -> Result<_> {
        let Some((number, text)) = doubles.get(row).zip(patterns.get(row)) else { return Ok(None) };
        if is_float && !number.is_finite() {
            return Ok(Some(number.to_string().replace("inf", "∞")));
        }
        let pattern = match &last {
            Some((known, pattern)) if *known == text => pattern,
            _ => &last.insert((text, Pattern::of(text)?)).1,
        };
        Ok(Some(match is_float {
            true => pattern.spell(DecimalText::of(&number.to_string()), Some(number)),
            false => pattern.spell(DecimalText::of(texts.value(row)), None),
        }))
    })
}

/// A parsed pattern of Java's `DecimalFormat`.
struct Pattern<'a> {
    prefix: &'a str,
    suffix: &'a str,
    has_whole: bool,
    least_whole: usize,
    least_fraction: usize,
    most_fraction: usize,
    group: usize,
}

impl<'a> Pattern<'a> {
    fn of(pattern: &'a str) -> Result<Self> {
        let (pattern, is_digit) =
            (if pattern.is_empty() { "#,##0" } else { pattern }, |mark| "#0,.".contains(mark));
        let (prefix, rest) = pattern.split_at(pattern.find(is_digit).unwrap_or(pattern.len()));
        let (digits, suffix) =
            rest.split_at(rest.find(|mark| !is_digit(mark)).unwrap_or(rest.len()));
        if pattern.contains([';', '\'', '%', '‰', '¤']) || suffix.starts_with('E') {
            return unsupported(format!("the number pattern '{pattern}'"));
        }
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        Ok(Self {
            prefix,
            suffix,
            has_whole: !whole.is_empty(),
            least_whole: whole.matches('0').count(),
            least_fraction: fraction.matches('0').count(),
            most_fraction: fraction.len(),
            group: whole.rsplit_once(',').map_or(usize::MAX, |(_, last)| last.len().max(1)),
        })
    }

    fn spell(&self, mut number: DecimalText, double: Option<f64>) -> String {
        // A double that prints as a tie is rounded by its exact value.
        if let Some(double) = double.filter(|_| number.fraction.len() == self.most_fraction + 1) {
            number = DecimalText::of(&format!("{double:.0$}", self.most_fraction));
        }
        number = number.rounded(self.most_fraction, false);
        let kept = number.fraction.trim_end_matches('0').len();
        number.fraction.truncate(kept.max(self.least_fraction));
        let needs_one = number.fraction.is_empty() || self.least_fraction == 0 && self.has_whole;
        let (least, kept) =
            (self.least_whole.max(needs_one.into()), number.whole.trim_start_matches('0'));
        // Not a width in `format!`, which panics above 65,535.
        number.whole = "0".repeat(least.saturating_sub(kept.len())) + kept;
        let sign = if number.negative { "-" } else { "" };
        [sign, self.prefix, &number.unsigned(self.group), self.suffix].concat()
    }
}

struct Field<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    conversion: char,
}

fn format_string(input: &Input) -> Result<ArrayRef> {
    let (formats, columns) = (input.reader::<&str>(0)?, input.columns()?);
    let texts: Vec<_> =
        columns.iter().map(|column| text::to_strings(column, input.rules.zone)).try_collect()?;
    let budget = Budget::default();
    let print = |mut rest: &str, row: usize| -> Result<String> {
        let (format, mut out, mut next, mut last) = (rest, String::new(), 0, 0);
        let malformed = |why: &str| {
            refuse("INVALID_PARAMETER_VALUE", format!("The format '{format:.200}' {why}."))
        };
        while let Some((before, after)) = rest.split_once('%') {
            out += before;
            let Some(end) = after.find(|mark: char| mark.is_ascii_alphabetic() || mark == '%')
            else {
                return malformed("has an unfinished field");
            };
            let (index, sizes) = after[..end]
                .split_once('$')
                .map_or((None, &after[..end]), |(at, sizes)| (Some(at), sizes));
            let (flags, sizes) = sizes
                .split_at(sizes.find(|mark| !"-#+ 0,(<".contains(mark)).unwrap_or(sizes.len()));
            let (width, precision) = sizes
                .split_once('.')
                .map_or((sizes, None), |(width, digits)| (width, digits.parse().ok()));
            let field = Field {
                flags,
                width: width.parse().unwrap_or(0),
                precision,
                conversion: after.as_bytes()[end].into(),
            };
            check_size(out.len().max(field.width).max(precision.unwrap_or(0)))?;
            rest = &after[end + 1..];
            if let 'n' | '%' = field.conversion {
                out += &field.padded("", if field.conversion == 'n' { "\n" } else { "%" });
                continue;
            }
            last = match index {
                Some(index) => index.parse().unwrap_or(0),
                None if flags.contains('<') => last,
                None => {
                    next += 1;
                    next
                }
            };
            let Some(cells) = texts.get(last).filter(|_| last > 0) else {
                return malformed("names an argument that is missing");
            };
            match field
                .print(cells.is_valid(row).then(|| cells.value(row)), columns[last].data_type())
            {
                Some(text) => out += &text,
                None => {
                    return malformed(&format!(
                        "cannot print a {} with %{}",
                        types::sql(columns[last].data_type()),
                        field.conversion
                    ));
                }
            }
        }
        budget.keep(out + rest)
    };
    input.each_row(|row| Some(print(formats.get(row)?, row)))
}

impl Field<'_> {
    fn print(&self, value: Option<&str>, of: &DataType) -> Option<String> {
        let places = self.precision.unwrap_or(6);
        let cut = |text: &str| {
            self.padded(
                "",
                &text.chars().take(self.precision.unwrap_or(usize::MAX)).collect::<String>(),
            )
        };
        let printed = match (self.conversion.to_ascii_lowercase(), value) {
            ('b', _) => {
                cut(value
                    .map_or("false", |text| if *of == DataType::Boolean { text } else { "true" }))
            }
            ('s', Some(text)) if let DataType::Decimal128(precision, scale) = *of => {
                let unscaled = crate::parse::decimal(text, precision, scale)?;
                cut(&text::written(|out| text::java_decimal(out, unscaled, scale as usize)))
            }
            ('s', Some(text)) => cut(text),
            (_, None) if self.flags.contains('0') => {
                return Field { flags: &self.flags.replace('0', ""), ..*self }.print(None, of);
            }
            (_, None) => cut("null"),
            ('d', Some(text)) if of.is_integer() => self.signed(&DecimalText::of(text), ""),
            ('c', Some(text)) if of.is_integer() => {
                cut(&char::from_u32(text.parse().ok()?)?.to_string())
            }
            (radix @ ('x' | 'o'), Some(text)) if of.is_integer() => {
                let bits = text.parse::<i64>().ok()? as u64 & u64::MAX >> (64 - Width::of(of).bits);
                let (mark, digits) = if radix == 'x' {
                    ("0x", format!("{bits:x}"))
                } else {
                    ("0", format!("{bits:o}"))
                };
                self.padded(if self.flags.contains('#') { mark } else { "" }, &digits)
            }
            (style @ ('f' | 'e'), Some(text))
                if of.is_floating() || Digits::find(of).is_some() && !of.is_integer() =>
            {
                let number: f64 = if *of == DataType::Float32 {
                    text.parse::<f32>().ok()?.into()
                } else {
                    text.parse().ok()?
                };
                if !number.is_finite() {
                    Field { flags: &self.flags.replace('0', ""), ..*self }.padded("", text)
                } else if style == 'f' {
                    let plain = if of.is_floating() { number.to_string() } else { text.to_owned() };
                    self.signed(&DecimalText::of(&plain).rounded(places, true), "")
                } else {
                    let scientific = format!("{number:e}");
                    let (mantissa, exponent) = scientific.split_once('e')?;
                    let mut mantissa = DecimalText::of(mantissa).rounded(places, true);
                    let exponent = exponent.parse::<i32>().ok()? + mantissa.whole.len() as i32 - 1;
                    mantissa.whole.truncate(1);
                    self.signed(&mantissa, &format!("e{exponent:+03}"))
                }
            }
            _ => return None,
        };
        Some(if self.conversion.is_ascii_uppercase() { printed.to_uppercase() } else { printed })
    }

    fn signed(&self, number: &DecimalText, exponent: &str) -> String {
        let has = |flag| self.flags.contains(flag);
        let digits = number.unsigned(if has(',') { 3 } else { usize::MAX }) + exponent;
        match number.negative {
            true if has('(') => self.padded("(", &(digits + ")")),
            true => self.padded("-", &digits),
            false => self.padded(
                if has('+') {
                    "+"
                } else if has(' ') {
                    " "
                } else {
                    ""
                },
                &digits,
            ),
        }
    }

    fn padded(&self, sign: &str, body: &str) -> String {
        let missing = self.width.saturating_sub(sign.len() + body.encode_utf16().count());
        match () {
            () if self.flags.contains('-') => format!("{sign}{body}{}", " ".repeat(missing)),
            () if self.flags.contains('0') => format!("{sign}{}{body}", "0".repeat(missing)),
            () => format!("{}{sign}{body}", " ".repeat(missing)),
        }
    }
}
