//! Digests, and Spark's hashes of whole values.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, IntervalMonthDayNano};
use data_encoding::HEXLOWER;
use datafusion_common::Result;
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};
use twox_hash::XxHash64;

use crate::error::refuse;
use crate::interval::IntervalType;
use crate::kernel::{Input, Lists, Reader};
use crate::registry::{Call, Family, computed, total};
use crate::{Context, Typed, ops, types};

const SEED: u64 = 42;

pub const FAMILY: Family = (
    "Hashes and encryption",
    &[
        total("md5(binary) -> string", |input| input.map(hex_digest::<md5::Md5>)),
        total("sha|sha1(binary) -> string", |input| input.map(hex_digest::<sha1::Sha1>)),
        total("sha2(binary, int) -> string", |input| {
            input.map2(|bytes, bits: i32| match bits {
                224 => Some(hex_digest::<Sha224>(bytes)),
                0 | 256 => Some(hex_digest::<Sha256>(bytes)),
                384 => Some(hex_digest::<Sha384>(bytes)),
                512 => Some(hex_digest::<Sha512>(bytes)),
                _ => None,
            })
        }),
        total("crc32(binary) -> bigint", |input| {
            input.map(|bytes| i64::from(crc32fast::hash(bytes)))
        }),
        computed("hmac(binary, binary, string = 'SHA-256') -> binary", |input| {
            input.map3(authenticate)
        }),
        total("hash(any, any...) -> int", hash_rows::<Murmur>).sees_nulls().planned_by(hashable),
        total("xxhash64(any, any...) -> bigint", hash_rows::<Xx>).sees_nulls().planned_by(hashable),
    ],
);

fn hex_digest<D: Digest>(bytes: &[u8]) -> String {
    HEXLOWER.encode(&D::digest(bytes))
}

fn authenticate(key: &[u8], message: &[u8], algorithm: &str) -> Result<Vec<u8>> {
    fn code<M: Mac + KeyInit>(key: &[u8], message: &[u8]) -> Option<Vec<u8>> {
        Some(M::new_from_slice(key).ok()?.chain_update(message).finalize().into_bytes().to_vec())
    }
    let code = match algorithm.to_uppercase().replace('-', "").as_str() {
        _ if key.is_empty() => {
            return refuse("INVALID_PARAMETER_VALUE.HMAC_CRYPTO_ERROR", "The key is empty.");
        }
        "MD5" => code::<Hmac<md5::Md5>>,
        "SHA1" => code::<Hmac<sha1::Sha1>>,
        "SHA224" => code::<Hmac<Sha224>>,
        "SHA256" => code::<Hmac<Sha256>>,
        "SHA384" => code::<Hmac<Sha384>>,
        "SHA512" => code::<Hmac<Sha512>>,
        _ => {
            return refuse(
                "INVALID_PARAMETER_VALUE.HMAC_ALGORITHM",
                format!("There is no algorithm '{algorithm}'."),
            );
        }
    };
    Ok(code(key, message).unwrap_or_default())
}

/// The `INT` hash by which Spark assigns a row with these keys to a partition. Unlike `hash`, it
/// takes maps.
pub fn partition_hash(context: &Context, keys: Vec<Typed>) -> Result<Typed> {
    context.rules().kernel("hash", keys.into_iter().map(ops::normalize), DataType::Int32)
}

fn hashable(call: Call) -> Result<Typed> {
    let holds =
        |test| call.arguments.iter().any(|argument| types::holds(&argument.data_type, test));
    if holds(|part| matches!(part, DataType::Map(..))) {
        return refuse("DATATYPE_MISMATCH.HASH_MAP_TYPE", "A map cannot be hashed.");
    }
    if holds(|part| *part == types::VARIANT) {
        return refuse("DATATYPE_MISMATCH.HASH_VARIANT_TYPE", "A variant cannot be hashed.");
    }
    call.run_as_declared()
}

fn mix(hash: u32, word: u32) -> u32 {
    (hash ^ scramble(word)).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
}

fn scramble(word: u32) -> u32 {
    word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593)
}

/// MurmurHash3, except that Spark mixes each byte after the last whole word as a word of its own.
pub fn murmur(bytes: &[u8], seed: u32) -> u32 {
    let (words, rest) = bytes.as_chunks();
    let words = words
        .iter()
        .map(|word| u32::from_le_bytes(*word))
        .chain(rest.iter().map(|byte| *byte as i8 as u32));
    let hash = words.fold(seed, mix) ^ bytes.len() as u32;
    let hash = (hash ^ hash >> 16).wrapping_mul(0x85eb_ca6b);
    let hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
    hash ^ hash >> 16
}

trait Hasher {
    fn add(bytes: &[u8], seed: u64) -> u64;
}

struct Murmur;
struct Xx;

impl Hasher for Murmur {
    #[inline]
    fn add(bytes: &[u8], seed: u64) -> u64 {
        murmur(bytes, seed as u32) as i32 as u64
    }
}

impl Hasher for Xx {
    #[inline]
    fn add(bytes: &[u8], seed: u64) -> u64 {
        XxHash64::oneshot(seed, bytes)
    }
}

fn hash_rows<H: Hasher>(input: &Input) -> Result<ArrayRef> {
    let mut hashes = vec![SEED; input.rows];
    for column in input.columns()? {
        let column = ops::normalized(&column)?;
        with_adder::<H>(&column, &mut |add| {
            hashes.iter_mut().enumerate().for_each(|(row, hash)| *hash = add(row, *hash))
        })?;
    }
    input.each_row(|row| hashes[row] as i64)
}

type Adder<'a> = &'a dyn Fn(usize, u64) -> u64;

/// Gives `run` what adds a row's value to a hash. A null adds nothing.
fn with_adder<H: Hasher>(values: &ArrayRef, run: &mut dyn FnMut(Adder)) -> Result<()> {
    use DataType::*;
    fn each<'a, T: crate::kernel::Value<'a>>(
        values: &'a ArrayRef,
        run: &mut dyn FnMut(Adder),
        add: impl Fn(T, u64) -> u64,
    ) -> Result<()> {
        let reader = Reader::<T>::new(values)?;
        run(&|row, hash| reader.get(row).map_or(hash, |value| add(value, hash)));
        Ok(())
    }
    let (int, long) = (
        |number: i32, hash| H::add(&number.to_le_bytes(), hash),
        |number: i64, hash| H::add(&number.to_le_bytes(), hash),
    );
    match values.data_type() {
        Null => Ok(()),
        data_type if IntervalType::of(data_type).is_some_and(IntervalType::counts_months) => {
            each(values, run, |months: i64, hash| int(months as i32, hash))
        }
        Boolean => each(values, run, |truth: bool, hash| int(truth.into(), hash)),
        Int8 | Int16 | Int32 | Date32 | Float32 => each(values, run, int),
        Decimal128(..=18, _) => {
            each(values, run, |unscaled: i128, hash| long(unscaled as i64, hash))
        }
        Decimal128(..) => each(values, run, |unscaled: i128, hash| {
            let sign_bits = (unscaled ^ (unscaled >> 127)).leading_zeros() as usize;
            H::add(&unscaled.to_be_bytes()[(sign_bits - 1) / 8..], hash)
        }),
        Utf8View => each(values, run, |text: &str, hash| H::add(text.as_bytes(), hash)),
        BinaryView => each(values, run, H::add),
        Interval(_) => each(values, run, |interval: IntervalMonthDayNano, hash| {
            int(interval.months, int(interval.days, long(interval.nanoseconds, hash)))
        }),
        List(_) | Map(..) => {
            let lists = Lists::of(values)?;
            with_adder::<H>(&lists.elements, &mut |add| {
                run(&|row, hash| {
                    lists.span(row).into_iter().flatten().fold(hash, |hash, at| add(at, hash))
                });
            })
        }
        data_type if types::is_struct(data_type) => {
            fields::<H>(values.as_struct().columns(), &|_, hash| hash, &mut |add| {
                run(&|row, hash| if values.is_valid(row) { add(row, hash) } else { hash });
            })
        }
        _ => each(values, run, long),
    }
}

fn fields<H: Hasher>(
    columns: &[ArrayRef],
    before: Adder,
    run: &mut dyn FnMut(Adder),
) -> Result<()> {
    let Some((first, rest)) = columns.split_first() else {
        run(before);
        return Ok(());
    };
    let mut outcome = Ok(());
    with_adder::<H>(first, &mut |add| {
        outcome = fields::<H>(rest, &|row, hash| add(row, before(row, hash)), run)
    })?;
    outcome
}
