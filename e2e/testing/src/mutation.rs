//! Seeded damage to valid inputs, for fuzzing. `SEED` chooses it and `FUZZ` multiplies the rounds.

use std::env;

use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

/// The extremes of numbers as text and as varints, and what ends or escapes a token.
const SPICE: &[&[u8]] = &[
    b"0",
    b"-1",
    b"2147483647",
    b"-2147483648",
    b"9223372036854775807",
    b"-9223372036854775808",
    b"99999999999999999999999999999999999999999",
    b"1e308",
    b"\xff\xff\xff\xff\x0f",
    b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
    b"\0",
    b"\x01",
    b"'",
    b"\\",
    b"(",
    b")",
    b"[",
    b".",
    b" ",
    "é".as_bytes(),
    "İ".as_bytes(),
    "🔥".as_bytes(),
];

/// That many inputs, each one of `corpus` with a few changes.
pub fn mutations(corpus: &[impl AsRef<[u8]>], rounds: usize) -> impl Iterator<Item = Vec<u8>> {
    let variable = |name| env::var(name).map_or(1, |value| value.parse::<usize>().unwrap());
    let mut random = Random::seed_from_u64(variable("SEED") as u64);
    (0..rounds * variable("FUZZ")).map(move |_| {
        let mut input = corpus.choose(&mut random).unwrap().as_ref().to_vec();
        for _ in 0..*[1, 1, 1, 2, 3].choose(&mut random).unwrap() {
            let other = corpus.choose(&mut random).unwrap().as_ref();
            change(&mut input, other, &mut random);
        }
        input
    })
}

/// As [`mutations`], with bytes that are no longer UTF-8 replaced.
pub fn text_mutations(corpus: &[impl AsRef<[u8]>], rounds: usize) -> impl Iterator<Item = String> {
    mutations(corpus, rounds).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

fn change(input: &mut Vec<u8>, other: &[u8], random: &mut Random) {
    let place = piece(input, random);
    let new = match random.random_range(0..7) {
        0 => Vec::new(),
        1 => input[place.clone()].repeat(random.random_range(2..12)),
        2 => other[piece(other, random)].to_vec(),
        3 => return input.truncate(place.start),
        4 => SPICE.choose(random).unwrap().to_vec(),
        // These keep the length, and so the frames of a binary message.
        _ => {
            let old = input.get_mut(place.start);
            let bits = 1 << random.random_range(0..7);
            return old.into_iter().for_each(|old| *old ^= bits);
        }
    };
    input.splice(place, new);
}

/// A few bytes, or the word or number that they start in.
fn piece(bytes: &[u8], random: &mut Random) -> std::ops::Range<usize> {
    let start = random.random_range(0..=bytes.len());
    if random.random() {
        return start..bytes.len().min(start + random.random_range(0..8));
    }
    let in_word = |byte: &&u8| byte.is_ascii_alphanumeric();
    start - bytes[..start].iter().rev().take_while(in_word).count()
        ..start + bytes[start..].iter().take_while(in_word).count()
}
