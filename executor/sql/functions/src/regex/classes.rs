//! The sets of characters that Java's escapes and properties stand for, as of its Unicode 13.

use std::sync::LazyLock;

use itertools::Itertools;
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

/// Which letters also match in their other cases.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Case {
    #[default]
    Sensitive,
    Ascii,
    Unicode,
}

const ASSIGNED: &str = r"\p{Age=13.0}--\p{Noncharacter_Code_Point}";
const CASED: &str = r"\p{Lowercase}\p{Uppercase}\p{Lt}";
const IGNORABLE: &str = r"\x00-\x08\x0E-\x1B\x7F-\x9F\p{Cf}";
const CATEGORIES: &str = "L Lu Ll Lt Lm Lo LC M Mn Me Mc N Nd Nl No Z Zs Zl Zp Cc Cf Co \
    P Pd Ps Pe Pc Po Pi Pf S Sm Sc Sk So";
/// Java's other names for blocks, and Unicode's, in the form that [`block`] compares.
const BLOCK_ALIASES: [(&str, &str); 3] = [
    ("greek", "greekandcoptic"),
    ("cyrillicsupplementary", "cyrillicsupplement"),
    ("combiningmarksforsymbols", "combiningdiacriticalmarksforsymbols"),
];

/// The set that Rust's syntax writes as `[members]`.
fn written(members: &str) -> Option<ClassUnicode> {
    match regex_syntax::parse(&format!("[{members}]")).ok()?.into_kind() {
        HirKind::Class(Class::Unicode(set)) => Some(set),
        HirKind::Literal(bytes) => {
            let only = std::str::from_utf8(&bytes.0).ok()?.chars().next()?.into();
            Some(range(only, only, Case::Sensitive))
        }
        _ => Some(ClassUnicode::empty()),
    }
}

/// As [`written`], without the characters that are newer than Java 17.
fn assigned(members: &str) -> Option<ClassUnicode> {
    written(&format!("[{members}]&&[{ASSIGNED}]"))
}

pub fn negated(mut set: ClassUnicode) -> ClassUnicode {
    set.negate();
    set
}

pub fn only_member(set: &ClassUnicode) -> Option<char> {
    let only = set.ranges().iter().exactly_one().ok()?;
    (only.start() == only.end()).then(|| only.start())
}

/// What `.` matches.
pub fn dot(matches_all: bool, unix_lines: bool) -> ClassUnicode {
    let excluded = match (matches_all, unix_lines) {
        (true, _) => "",
        (_, true) => "\n",
        _ => "\n\r\u{85}\u{2028}\u{2029}",
    };
    negated(set_of(excluded.chars()))
}

fn set_of(members: impl Iterator<Item = char>) -> ClassUnicode {
    ClassUnicode::new(members.map(|member| ClassUnicodeRange::new(member, member)))
}

/// The set of an escape such as `\d` or `\W`, if the letter makes one.
pub fn escape(letter: char, unicode: bool) -> Option<ClassUnicode> {
    let set = match (letter.to_ascii_lowercase(), unicode) {
        ('d', false) => written("0-9"),
        ('s', false) => written(r" \t-\r"),
        ('w', false) => written("0-9A-Za-z_"),
        ('d' | 's' | 'w', true) => assigned(&format!(r"\{}", letter.to_ascii_lowercase())),
        ('h', _) => written(r" \t\xA0\u1680\u180E\u2000-\u200A\u202F\u205F\u3000"),
        ('v', _) => written(r"\n-\r\x85\u2028\u2029"),
        _ => None,
    }?;
    Some(if letter.is_ascii_uppercase() { negated(set) } else { set })
}

/// One code point, in each case that matches it.
pub fn single(code: u32, case: Case) -> ClassUnicode {
    let folded = char::from_u32(code)
        .filter(|_| case == Case::Unicode)
        .map_or(code, |character| fold(character).into());
    range(folded, folded, case)
}

/// The code points from `first` to `last`, in each case that matches one of them.
pub fn range(first: u32, last: u32, case: Case) -> ClassUnicode {
    static WITH_CASES: LazyLock<Vec<[char; 3]>> = LazyLock::new(|| {
        let forms = ('\0'..'\u{1F000}').map(|letter| [letter, upper(letter), fold(letter)]);
        forms.filter(|forms| !forms.iter().all_equal()).collect()
    });
    // A text holds no lone surrogate, so a range leaves those out.
    let (start, end) =
        (char::from_u32(first).unwrap_or('\u{E000}'), char::from_u32(last).unwrap_or('\u{D7FF}'));
    let mut set = ClassUnicode::new((start <= end).then(|| ClassUnicodeRange::new(start, end)));
    let if_within = |forms: &[char; 3]| {
        forms.iter().any(|form| (start..=end).contains(form)).then_some(forms[0])
    };
    match case {
        Case::Sensitive => {}
        Case::Ascii => set.union(&set_of(('A'..='z').filter_map(|letter| {
            if_within(&[letter, letter.to_ascii_uppercase(), letter.to_ascii_lowercase()])
        }))),
        Case::Unicode => set.union(&set_of(WITH_CASES.iter().filter_map(if_within))),
    }
    set
}

fn upper(character: char) -> char {
    character.to_uppercase().exactly_one().unwrap_or(character)
}

/// The character that Java compares in place of this one when it ignores Unicode's cases.
pub fn fold(character: char) -> char {
    upper(character).to_lowercase().next().unwrap_or(character)
}

/// The set of `\p{name}`. With `unicode`, the POSIX classes reach beyond ASCII.
pub fn property(name: &str, ignores_case: bool, unicode: bool) -> Option<ClassUnicode> {
    if let Some((key, value)) = name.split_once('=') {
        return match key.to_lowercase().as_str() {
            "sc" | "script" => script(value),
            "blk" | "block" => block(value),
            "gc" | "general_category" => category(value, ignores_case),
            _ => None,
        };
    }
    if let Some(name) = name.strip_prefix("In") {
        return block(name);
    }
    if let Some(name) = name.strip_prefix("Is") {
        return binary_property(name, ignores_case)
            .or_else(|| category(name, ignores_case))
            .or_else(|| script(name));
    }
    unicode
        .then(|| wide_posix(name, ignores_case))
        .flatten()
        .or_else(|| category(name, ignores_case))
}

fn script(name: &str) -> Option<ClassUnicode> {
    let is_name = name.chars().all(|letter| letter.is_ascii_alphabetic() || letter == '_');
    assigned(&format!(r"\p{{Script={name}}}")).filter(|_| is_name)
}

fn block(name: &str) -> Option<ClassUnicode> {
    let compared = |name: &str| name.replace([' ', '_', '-'], "").to_lowercase();
    let name = compared(name);
    if name.ends_with("surrogates") {
        return Some(ClassUnicode::empty());
    }
    let name = BLOCK_ALIASES.iter().find(|(alias, _)| *alias == name).map_or(&*name, |pair| pair.1);
    // Every block starts at a multiple of 16.
    let mut blocks =
        ('\0'..=char::MAX).step_by(16).filter_map(unicode_blocks::find_unicode_block).dedup();
    let found = blocks.find(|block| compared(block.name()) == name)?;
    Some(range(found.start(), found.end(), Case::Sensitive))
}

/// Unicode's versions of the POSIX classes.
fn wide_posix(name: &str, ignores_case: bool) -> Option<ClassUnicode> {
    assigned(match name.to_uppercase().as_str() {
        "LOWER" | "UPPER" if ignores_case => CASED,
        "LOWER" => r"\p{Lowercase}",
        "UPPER" => r"\p{Uppercase}",
        "ALPHA" => r"\p{Alphabetic}",
        "ALNUM" => r"\p{Alphabetic}\d",
        "DIGIT" => r"\d",
        "XDIGIT" => r"\d\p{Hex_Digit}",
        "SPACE" => r"\s",
        "BLANK" => r"\p{Zs}\t",
        "PUNCT" => r"\p{P}",
        "CNTRL" => r"\p{Cc}",
        "GRAPH" => r"^\p{Z}\p{Cc}",
        "PRINT" => r"^\p{Zl}\p{Zp}\p{Cc}",
        _ => return None,
    })
}

/// The properties that follow `Is`, in any case.
fn binary_property(name: &str, ignores_case: bool) -> Option<ClassUnicode> {
    let posix = |name| wide_posix(name, ignores_case);
    match name.to_uppercase().as_str() {
        "ALPHABETIC" => posix("ALPHA"),
        "CONTROL" => posix("CNTRL"),
        "HEXDIGIT" | "HEX_DIGIT" => posix("XDIGIT"),
        "LOWERCASE" => posix("LOWER"),
        "UPPERCASE" => posix("UPPER"),
        "PUNCTUATION" => posix("PUNCT"),
        "WHITESPACE" | "WHITE_SPACE" => posix("SPACE"),
        "ASSIGNED" => written(ASSIGNED),
        "IDEOGRAPHIC" => assigned(r"\p{Ideographic}"),
        "JOINCONTROL" | "JOIN_CONTROL" => written(r"\p{Join_Control}"),
        "LETTER" => assigned(r"\p{L}"),
        "NONCHARACTERCODEPOINT" | "NONCHARACTER_CODE_POINT" => {
            written(r"\p{Noncharacter_Code_Point}")
        }
        "TITLECASE" => assigned(if ignores_case { CASED } else { r"\p{Lt}" }),
        "WORD" => assigned(r"\w"),
        _ => posix(name),
    }
}

/// The general categories, the POSIX classes within ASCII, and the tests of `java.lang.Character`.
fn category(name: &str, ignores_case: bool) -> Option<ClassUnicode> {
    match name {
        "Lu" | "Ll" | "Lt" if ignores_case => assigned(r"\p{LC}"),
        _ if CATEGORIES.split(' ').contains(&name) => assigned(&format!(r"\p{{gc={name}}}")),
        "Cn" => written(ASSIGNED).map(negated),
        "Cs" => Some(ClassUnicode::empty()),
        "C" => assigned(r"\P{C}").map(negated),
        "LD" | "javaLetterOrDigit" => assigned(r"\p{L}\d"),
        "L1" => written(r"\x00-\xFF"),
        "all" => Some(dot(true, false)),
        "Lower" | "Upper" if ignores_case => written("A-Za-z"),
        "ASCII" | "Alnum" | "Alpha" | "Blank" | "Cntrl" | "Digit" | "Graph" | "Lower" | "Print"
        | "Punct" | "Space" | "Upper" | "XDigit" => {
            written(&format!("[:{}:]", name.to_lowercase()))
        }
        "javaLowerCase" | "javaUpperCase" | "javaTitleCase" | "javaAlphabetic"
        | "javaIdeographic" | "javaDigit" | "javaLetter" => {
            binary_property(&name["java".len()..], ignores_case)
        }
        "javaDefined" => written(ASSIGNED),
        "javaISOControl" => written(r"\p{Cc}"),
        "javaSpaceChar" => written(r"\p{Z}"),
        "javaWhitespace" => written(r"\p{Z}\t-\r\x1C-\x1F--[\xA0\u2007\u202F]"),
        "javaMirrored" => assigned(r"\p{Bidi_Mirrored}"),
        "javaIdentifierIgnorable" => assigned(IGNORABLE),
        "javaJavaIdentifierStart" => assigned(r"\p{L}\p{Nl}\p{Sc}\p{Pc}"),
        "javaJavaIdentifierPart" => {
            assigned(&format!(r"\p{{L}}\p{{Nl}}\p{{Sc}}\p{{Pc}}\d\p{{Mn}}\p{{Mc}}{IGNORABLE}"))
        }
        "javaUnicodeIdentifierStart" => assigned(r"\p{ID_Start}\u2E2F"),
        "javaUnicodeIdentifierPart" => assigned(&format!(r"\p{{ID_Continue}}\u2E2F{IGNORABLE}")),
        _ => None,
    }
}
