//! Sizes and spans of time as Spark writes them: a whole number and an optional unit.

use std::time::Duration;

/// The bytes in a size of `1k`.
pub const KIB: u64 = 1 << 10;
/// The bytes in a size of `1m`.
pub const MIB: u64 = 1 << 20;
/// The bytes in a size of `1g`.
pub const GIB: u64 = 1 << 30;

/// The form that [`parse_size`] accepts, for schemas.
pub const SIZE_PATTERN: &str = r"^\s*[0-9]+([bB]|[kKmMgGtTpP][iI]?[bB]?)?\s*$";

/// Why a text is not a size or a span of time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum UnitError {
    /// It is not a whole number with a unit of size.
    #[error("expected a whole number with b, k, m, g, t or p, such as 1536m")]
    Size,
    /// It is not a whole number with a unit of time.
    #[error("expected a whole number with us, ms, s, min, h or d, such as 1500ms")]
    Duration,
    /// Its bytes or microseconds do not fit in 64 bits.
    #[error("the number is too large")]
    TooLarge,
}

/// Bytes in a size such as `512m`. Every unit is a power of 1024; a bare number counts `unit` bytes.
pub fn parse_size(text: &str, unit: u64) -> Result<u64, UnitError> {
    scale(text, UnitError::Size, |suffix| match suffix {
        "" => Some(unit),
        "b" => Some(1),
        _ => {
            let (letter, rest) = suffix.split_at_checked(1)?;
            let power = "kmgtp".find(letter)? + 1;
            matches!(rest, "" | "b" | "i" | "ib").then_some(1 << (10 * power))
        }
    })
}

/// A span such as `100ms`. A bare number counts `unit`s.
pub fn parse_duration(text: &str, unit: Duration) -> Result<Duration, UnitError> {
    const SECOND: u64 = 1_000_000;
    let micros = scale(text, UnitError::Duration, |suffix| match suffix {
        "" => unit.as_micros().try_into().ok(),
        "us" => Some(1),
        "ms" => Some(1000),
        "s" => Some(SECOND),
        "m" | "min" => Some(60 * SECOND),
        "h" => Some(3600 * SECOND),
        "d" => Some(86_400 * SECOND),
        _ => None,
    });
    micros.map(Duration::from_micros)
}

fn scale(
    text: &str,
    malformed: UnitError,
    factor_of: impl FnOnce(&str) -> Option<u64>,
) -> Result<u64, UnitError> {
    let text = text.trim().to_ascii_lowercase();
    let (digits, suffix) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let factor = factor_of(suffix).filter(|_| !digits.is_empty()).ok_or(malformed)?;
    digits.parse::<u64>().ok().and_then(|n| n.checked_mul(factor)).ok_or(UnitError::TooLarge)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_powers_of_1024() {
        for text in ["512m", "512MB", " 512Mi ", "512MiB", "512", "524288k", "536870912b"] {
            assert_eq!(parse_size(text, MIB), Ok(512 * MIB), "{text}");
        }
    }

    #[test]
    fn malformed_sizes_are_refused() {
        for text in ["1.5g", "", "g", "-1g", "1 g", "1x", "1gg", "1é"] {
            assert_eq!(parse_size(text, MIB), Err(UnitError::Size), "{text}");
        }
        assert_eq!(parse_size("99999999p", 1), Err(UnitError::TooLarge));
    }

    #[test]
    fn damaged_text_is_refused_or_read_as_its_digits() {
        for text in firesteel_testing::text_mutations(&["512MiB", " 3 g", "90min", "15us"], 20_000)
        {
            let digits = text.trim().trim_end_matches(|c: char| c.is_ascii_alphabetic());
            let size = parse_size(&text, 1).map(u128::from);
            let span = parse_duration(&text, Duration::from_secs(1)).map(|span| span.as_micros());
            for amount in size.into_iter().chain(span) {
                assert!(amount.is_multiple_of(digits.parse().unwrap()), "{text}");
            }
        }
    }

    #[test]
    fn a_bare_duration_takes_the_settings_unit() {
        let second = Duration::from_secs(1);
        assert_eq!(parse_duration("3", second), Ok(3 * second));
        assert_eq!(parse_duration("2MIN", second), Ok(120 * second));
        assert_eq!(parse_duration("1.5s", second), Err(UnitError::Duration));
    }
}
