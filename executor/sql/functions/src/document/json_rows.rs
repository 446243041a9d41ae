//! The records of JSON files as rows, and the type that fits them.

use std::fmt;
use std::ops::Range;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, FieldRef, Fields};
use datafusion_common::Result;
use itertools::Itertools;

use super::conform::Conformer;
use super::infer;
use super::json_text::Parser;
use super::node::{Node, array_of};
use super::options::Options;
use crate::{Context, types};

/// The byte range of each object in a text that holds objects, or arrays of objects, one after
/// another. `None` if it is malformed.
pub fn json_spans(text: &str, options: &Options) -> Option<Vec<Range<usize>>> {
    let (mut parser, mut spans) = (Parser { rest: text, syntax: options.syntax }, Vec::new());
    let mut object = |parser: &mut Parser| {
        let start =
            parser.peek().filter(|byte| *byte == b'{').map(|_| text.len() - parser.rest.len())?;
        parser.value(0).map(|_| spans.push(start..text.len() - parser.rest.len()))
    };
    let mut is_first = true;
    loop {
        match parser.peek() {
            Some(b'[') => parser.each(b']', &mut object)?,
            Some(b'{') => object(&mut parser)?,
            Some(_) if is_first => return None,
            // As in Spark, other text after a value means nothing.
            _ => return Some(spans),
        }
        (is_first, _) = (false, parser.eat(b','));
    }
}

/// Why a record is malformed.
pub enum Fault<'a> {
    /// The text is not a JSON object.
    Syntax,
    /// The value for this field does not fit its type.
    Value(&'a FieldRef),
}

impl fmt::Display for Fault<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Syntax => f.write_str("is no JSON object"),
            Self::Value(field) => {
                write!(f, "has no {} for `{}`", types::name(field.data_type()), field.name())
            }
        }
    }
}

/// Collects JSON records as the rows of a batch.
pub struct JsonRows<'a> {
    fields: &'a Fields,
    options: &'a Options,
    columns: Vec<Vec<Node<'a>>>,
    count: usize,
}

impl<'a> JsonRows<'a> {
    /// An empty collection of rows with these columns.
    pub fn new(fields: &'a Fields, options: &'a Options) -> Self {
        Self { fields, options, columns: vec![Vec::new(); fields.len()], count: 0 }
    }

    /// How many rows have been added.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Adds a row for each object in the text. A malformed record still adds its row, with nulls
    /// for what does not fit, and the first fault is given.
    pub fn push(&mut self, text: &'a str) -> Result<(), Fault<'a>> {
        if let Some(outcome) = self.object(text) {
            return outcome;
        }
        let Some(spans) = json_spans(text, self.options) else {
            self.resize(self.count + 1);
            return Err(Fault::Syntax);
        };
        // Each object is a row, also after one with a fault.
        let mut outcome = Ok(());
        for span in spans {
            outcome = outcome.and(self.object(&text[span]).unwrap_or(Ok(())));
        }
        outcome
    }

    fn resize(&mut self, count: usize) {
        self.count = count;
        self.columns.iter_mut().for_each(|column| column.resize(count, Node::Null));
    }

    /// `None`, with nothing added, unless the text is exactly one object.
    fn object(&mut self, text: &'a str) -> Option<Result<(), Fault<'a>>> {
        let (fields, row) = (self.fields, self.count);
        let mut parser = Parser { rest: text, syntax: self.options.syntax };
        parser.peek().filter(|byte| *byte == b'{')?;
        self.resize(row + 1);
        let (mut outcome, mut expected) = (Ok(()), 0);
        let parsed = parser.each(b'}', |parser| {
            let (name, before) = (parser.key()?, parser.rest.trim_ascii_start());
            let value = parser.value(1)?;
            // Records mostly have their fields in one order.
            let mut places = (expected..fields.len()).chain(0..expected);
            let Some(place) = places.find(|index| *fields[*index].name() == name) else {
                return Some(());
            };
            let mut conformer =
                Conformer { options: self.options, textual: false, exact: true, partial: false };
            let value = match (value, fields[place].data_type()) {
                (Node::List(_) | Node::Object(_), &types::STRING) => {
                    Some(Node::Text(before[..before.len() - parser.rest.len()].into()))
                }
                (value, to) => conformer.conform(value, to),
            };
            if value.is_none() || conformer.partial {
                outcome = Err(Fault::Value(&fields[place]));
            }
            (self.columns[place][row], expected) = (value.unwrap_or_default(), place + 1);
            Some(())
        });
        if parsed.is_none() || parser.peek().is_some() {
            self.resize(row);
            return None;
        }
        Some(outcome)
    }

    /// The rows so far, as one array for each field.
    pub fn columns(&self) -> Result<Vec<ArrayRef>> {
        let rules = Context { zone: self.options.zone, ..Context::default() }.rules();
        let column = |(nodes, field): (&Vec<Node>, &FieldRef)| {
            array_of(&nodes.iter().collect_vec(), field.data_type(), rules)
        };
        self.columns.iter().zip(self.fields).map(column).collect()
    }
}

/// The type of the JSON records that have been seen so far.
pub struct JsonInference {
    row: DataType,
    /// Of records that did not fit `row`. Merging copies all of that, so they wait until they have
    /// as many parts.
    waiting: Vec<DataType>,
    /// The parts of `row`, less those that wait.
    room: usize,
}

impl Default for JsonInference {
    fn default() -> Self {
        Self { row: DataType::Null, waiting: Vec::new(), room: 0 }
    }
}

fn part_count(data_type: &DataType) -> usize {
    1 + types::parts(data_type).iter().map(|part| part_count(part.data_type())).sum::<usize>()
}

impl JsonInference {
    /// Widens the type to fit the text's records, and says whether the text is well formed.
    pub fn add(&mut self, text: &str, options: &Options) -> bool {
        let inference = Inference::of(options);
        let mut parser = Parser { rest: text, syntax: options.syntax };
        if parser.peek() == Some(b'{')
            && inference.fits(&mut parser, &self.row, 0).is_some()
            && parser.peek().is_none()
        {
            return true;
        }
        let Some(spans) = json_spans(text, options) else { return false };
        for node in
            spans.into_iter().filter_map(|span| super::json_text::parse_with(&text[span], options))
        {
            self.add_type(inference.type_of(&node));
        }
        true
    }

    /// Widens the type to fit records of another.
    pub fn add_type(&mut self, record: DataType) {
        self.room = self.room.saturating_sub(part_count(&record));
        self.waiting.push(record);
        if self.room == 0 {
            let row = std::mem::take(self).finish();
            (self.room, self.row) = (part_count(&row), row);
        }
    }

    /// `VOID` if there was no record.
    pub fn finish(self) -> DataType {
        itertools::Itertools::tree_reduce(self.waiting.into_iter(), merge_json)
            .into_iter()
            .fold(self.row, merge_json)
    }
}

/// Parts that have no common type become strings.
fn merge_json(left: DataType, right: DataType) -> DataType {
    infer::merge(left, right, &types::STRING)
}

/// Finishes an inferred type: `VOID` becomes `STRING` unless `dropFieldIfAllNull` drops it, and
/// empty structs are dropped. `None` if nothing is left.
pub fn settle_json(found: &DataType, options: &Options) -> Option<DataType> {
    match found {
        DataType::Null => (!options.flag("dropfieldifallnull", false)).then_some(types::STRING),
        DataType::List(element) => settle_json(element.data_type(), options).map(types::array),
        DataType::Struct(fields) => {
            let kept = fields.iter().filter(|field| !field.name().is_empty()).filter_map(|field| {
                Some((field.name().clone(), settle_json(field.data_type(), options)?))
            });
            Some(types::structure(kept)).filter(|row| !types::parts(row).is_empty())
        }
        other => Some(other.clone()),
    }
}

/// The type of a document, as `schema_of_json` gives it.
pub(super) fn type_of_json(document: &Node, options: &Options) -> DataType {
    Inference::of(options).type_of(document)
}

/// The decimal that has just the digits of a number in quotes.
fn decimal_of(text: &str) -> Option<DataType> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text).replace(',', "");
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((&unsigned, ""));
    let digits = [whole, fraction].concat();
    let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    let precision = is_number.then(|| digits.trim_start_matches('0').len().max(1))?;
    types::decimal(precision as u32, fraction.len() as u32).ok()
}

struct Inference<'a> {
    options: &'a Options,
    only_strings: bool,
    prefers_decimal: bool,
    finds_times: bool,
}

impl<'a> Inference<'a> {
    fn of(options: &'a Options) -> Self {
        let [only_strings, prefers_decimal, finds_times] =
            ["primitivesasstring", "prefersdecimal", "infertimestamp"]
                .map(|name| options.flag(name, false));
        Self { options, only_strings, prefers_decimal, finds_times }
    }

    fn type_of(&self, node: &Node) -> DataType {
        match node {
            Node::List(elements) => types::array(
                elements
                    .iter()
                    .map(|element| self.type_of(element))
                    .fold(DataType::Null, merge_json),
            ),
            Node::Object(entries) => infer::by_name(
                entries.iter().map(|(name, value)| (name.to_string(), self.type_of(value))),
                &types::STRING,
            ),
            Node::Null => DataType::Null,
            // Writers put an empty string where a value of any type is missing.
            Node::Text(text) if text.is_empty() => DataType::Null,
            Node::Text(text)
                if self.prefers_decimal
                    && let Some(exact) = decimal_of(text) =>
            {
                exact
            }
            Node::Text(text)
                if self.finds_times && self.options.time(text, &types::timestamp()).is_some() =>
            {
                types::timestamp()
            }
            Node::Text(_) => types::STRING,
            _ if self.only_strings => types::STRING,
            Node::Number(written) if self.prefers_decimal => {
                infer::of(&infer::number(written), &types::STRING, &|_| types::STRING)
            }
            other => infer::of(other, &types::STRING, &|_| types::STRING),
        }
    }

    /// Reads a value, if `known` already takes it. Most records add nothing, and so build nothing.
    fn fits(&self, parser: &mut Parser, known: &DataType, depth: usize) -> Option<()> {
        match (parser.peek()?, known) {
            (b'[', DataType::List(element)) => {
                parser.each(b']', |parser| self.fits(parser, element.data_type(), depth + 1))
            }
            (b'{', DataType::Struct(fields)) => parser.each(b'}', |parser| {
                let name = parser.key()?;
                let place =
                    fields.binary_search_by(|field| field.name().as_str().cmp(&name)).ok()?;
                self.fits(parser, fields[place].data_type(), depth + 1)
            }),
            (_, &types::STRING) => parser.value(depth).map(drop),
            _ => match (self.type_of(&parser.value(depth)?), known) {
                (DataType::Null, _) | (DataType::Int64, DataType::Float64) => Some(()),
                (found, _) => (merge_json(found, known.clone()) == *known).then_some(()),
            },
        }
    }
}
