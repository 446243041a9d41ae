//! Functions that compare strings, or rewrite them character by character.

use arrow::array::ArrayRef;
use datafusion_common::Result;
use itertools::Itertools;
use unicode_segmentation::UnicodeSegmentation;

use crate::error::refuse;
use crate::kernel::Input;
use crate::registry::{Family, computed, planned, total};
use crate::{Shape, Typed, types};

pub const FAMILY: Family = (
    "Strings",
    &[
        total("initcap(string) -> string", |input| {
            let texts = input.reader::<&str>(0)?;
            input.write_each(|row, out| {
                texts.get(row)?.split_inclusive(' ').for_each(|word| capitalise(word, out));
                Some(())
            })
        }),
        total("levenshtein(string, string, int?) -> int", |input| {
            let distance = |left, right| strsim::levenshtein(left, right) as i32;
            match input.arrays.len() {
                2 => input.map2(distance),
                _ => input.map3(|left, right, most: i32| {
                    Some(distance(left, right)).filter(|edits| *edits <= most).unwrap_or(-1)
                }),
            }
        }),
        total("jaro_winkler_similarity(string, string) -> double", |input| {
            input.map2(jaro_winkler)
        }),
        total("soundex(string) -> string", |input| input.map(soundex)),
        total("translate(string, string, string) -> string", |input| {
            input.map3(|text: &str, from: &str, to: &str| {
                let replace = |character| {
                    from.chars()
                        .position(|old| old == character)
                        .map_or(Some(character), |at| to.chars().nth(at))
                };
                text.chars().filter_map(replace).collect::<String>()
            })
        }),
        computed("mask(string, string = 'X', string = 'x', string = 'n', string?) -> string", mask)
            .sees_nulls()
            .planned_by(|call| {
                (1..call.arguments.len()).try_for_each(|mark| call.constant(mark).map(drop))?;
                call.run_as_declared()
            })
            .shown(|name, texts| {
                format!(
                    "{name}({}{})",
                    texts.join(", "),
                    if texts.len() < 5 { ", NULL" } else { "" }
                )
            }),
        total("quote(string) -> string", |input| {
            input.map(|text: &str| format!("'{}'", text.replace('\'', "\\'")))
        }),
        total("luhn_check(string) -> boolean", |input| {
            input.map(|text: &str| {
                let digits = text.chars().rev().zip([1, 2].into_iter().cycle());
                let sum: Option<u32> = digits
                    .map(|(character, weight)| {
                        character
                            .to_digit(10)
                            .map(|digit| digit * weight)
                            .map(|product| product / 10 + product % 10)
                    })
                    .sum();
                !text.is_empty() && sum.is_some_and(|sum| sum % 10 == 0)
            })
        }),
        total("find_in_set(string, string) -> int", |input| {
            input.map2(|wanted: &str, list: &str| {
                list.split(',').position(|member| member == wanted).map_or(0, |at| at as i32 + 1)
            })
        }),
        planned("sentences(string, string = '', string = '')", |call| {
            let words = Shape::new(false).with_parts([Shape::new(false)]);
            Ok(call.run(types::array(types::array(types::STRING)))?.with_parts([words]))
        })
        .with_kernel(|input| {
            input.map(|text: &str| text.split_sentence_bounds().map(words_of).collect_vec())
        }),
        planned("collation(string)", |_| Ok(Typed::literal("SYSTEM.BUILTIN.UTF8_BINARY"))),
        planned("collate(string, string)", |mut call| match call.text(1)? {
            name if name.eq_ignore_ascii_case("UTF8_BINARY") => Ok(call.arguments.remove(0)),
            name => crate::error::unsupported(format!("the collation {name}")),
        }),
    ],
);

/// Unlike `strsim`, Spark counts half a transposition, and rewards a common start however unlike
/// the rest is.
fn jaro_winkler(left: &str, right: &str) -> f64 {
    let [left, right] = [left, right].map(|text| text.chars().collect_vec());
    let (short, long) = if left.len() > right.len() { (&right, &left) } else { (&left, &right) };
    let (reach, mut is_taken) = ((long.len() / 2).saturating_sub(1), vec![false; long.len()]);
    let matched = short.iter().enumerate().filter_map(|(at, character)| {
        let mut near = at.saturating_sub(reach)..long.len().min(at + reach + 1);
        let partner = near.find(|other| !is_taken[*other] && long[*other] == *character)?;
        is_taken[partner] = true;
        Some(character)
    });
    let matched = matched.collect_vec();
    if matched.is_empty() {
        return f64::from(left == right);
    }
    let partners =
        long.iter().zip(is_taken).filter_map(|(character, taken)| taken.then_some(character));
    let misplaced = partners.zip(&matched).filter(|(a, b)| a != *b).count() as f64;
    let count = matched.len() as f64;
    let shares = count / left.len() as f64 + count / right.len() as f64;
    let jaro = (shares + (count - misplaced / 2.0) / count) / 3.0;
    let shared = left.iter().zip(&right).take(4).take_while(|(a, b)| a == b).count();
    jaro + shared as f64 * 0.1 * (1.0 - jaro)
}

fn capitalise(word: &str, out: &mut String) {
    let Some(first) = word.chars().next() else { return };
    if word.is_ascii() {
        let start = out.len();
        *out += word;
        out[start..].make_ascii_lowercase();
        return out[start..=start].make_ascii_uppercase();
    }
    let mut head = first.to_uppercase();
    out.extend(head.next().into_iter().chain(head.flat_map(char::to_lowercase)));
    out.extend(word.to_lowercase().chars().skip(first.to_lowercase().len()));
}

/// As in Java, letters that touch are one word in any script, and a number keeps its sign.
fn words_of(sentence: &str) -> Vec<&str> {
    let spans = sentence.unicode_word_indices().map(|(at, word)| (at, at + word.len()));
    let joined = spans.coalesce(|a, b| if a.1 == b.0 { Ok((a.0, b.1)) } else { Err((a, b)) });
    let whole = |(start, end): (usize, usize)| {
        let is_number = sentence[..end].ends_with(|last: char| last.is_ascii_digit());
        &sentence[start..end + usize::from(is_number && sentence[end..].starts_with(['%', '&']))]
    };
    joined.map(whole).collect()
}

fn soundex(text: &str) -> String {
    // A 0 separates equal sounds, and a 7 does not.
    const SOUNDS: &[u8] = b"01230127022455012623017202";
    let sound = |letter: u8| {
        if letter.is_ascii_alphabetic() {
            SOUNDS[usize::from(letter.to_ascii_uppercase() - b'A')]
        } else {
            b'0'
        }
    };
    let Some(first) = text.bytes().next().filter(u8::is_ascii_alphabetic) else {
        return text.to_owned();
    };
    let later = text.bytes().skip(1).map(sound).filter(|code| *code != b'7');
    let sounds =
        [sound(first)].into_iter().chain(later).dedup().skip(1).filter(|code| *code != b'0');
    [first.to_ascii_uppercase()]
        .into_iter()
        .chain(sounds)
        .chain(*b"000")
        .take(4)
        .map(char::from)
        .collect()
}

/// A null in place of a mark leaves that kind of character as it is.
fn mask(input: &Input) -> Result<ArrayRef> {
    let mut marks = [None; 4];
    for (mark, given) in marks.iter_mut().zip(input.readers::<&str>(1)?) {
        let Ok(character) = given.get(0).map(|text| text.chars().exactly_one()).transpose() else {
            return refuse(
                "DATATYPE_MISMATCH.INPUT_SIZE_NOT_ONE",
                "Each mark of `mask` is one character.",
            );
        };
        *mark = character;
    }
    let kind = |character: char| {
        [character.is_uppercase(), character.is_lowercase(), character.is_numeric()]
            .iter()
            .position(|is| *is)
            .unwrap_or(3)
    };
    input.map(|text: &str| {
        text.chars()
            .map(|character| marks[kind(character)].unwrap_or(character))
            .collect::<String>()
    })
}
