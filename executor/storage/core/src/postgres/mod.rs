//! PostgreSQL, under the options of Spark's JDBC source.

mod commit;
mod connection;
mod copy;
mod decode;
mod encode;
mod fetch;
mod predicate;
mod publish;
mod read;
mod tls;

pub use copy::CopySpec;
pub use fetch::Queries;
pub use publish::PostgresWrite;
pub use read::PostgresTable;

use datafusion_common::Result;

pub fn is_named(format: &str) -> bool {
    ["jdbc", "postgresql"].iter().any(|own| own.eq_ignore_ascii_case(format))
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A name such as `sales."Q1 orders"`, as its parts. As in SQL, bare ones are folded to lower case.
fn table_name(text: &str) -> Result<Vec<String>, &'static str> {
    const EXPECTED: &str =
        "expected a table's name, with double quotes around a part that is no plain word";
    let (mut parts, mut rest) = (Vec::new(), text.trim());
    loop {
        let mut part = String::new();
        let bare = rest
            .find(|own: char| !own.is_alphanumeric() && !"_$".contains(own))
            .unwrap_or(rest.len());
        part += &rest[..bare].to_ascii_lowercase();
        rest = &rest[bare..];
        while let Some(inside) = rest.strip_prefix('"').filter(|_| bare == 0) {
            let piece;
            (piece, rest) = inside.split_once('"').ok_or(EXPECTED)?;
            part.extend([piece, if rest.starts_with('"') { "\"" } else { "" }]);
        }
        parts.push(Some(part).filter(|own| !own.is_empty()).ok_or(EXPECTED)?);
        if rest.is_empty() {
            return Ok(parts);
        }
        rest = rest.strip_prefix('.').ok_or(EXPECTED)?;
    }
}

fn qualified(parts: &[String]) -> String {
    parts.iter().map(|part| quoted(part)).collect::<Vec<_>>().join(".")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tables_name_stays_a_name() {
        let sql = |text| table_name(text).map(|parts| qualified(&parts));
        assert_eq!(sql("Sales.Orders").unwrap(), r#""sales"."orders""#);
        assert_eq!(sql(r#"a."x"";. DROP""#).unwrap(), r#""a"."x"";. DROP""#);
        for text in ["t; DROP TABLE u", "a..b", "\"open", ""] {
            assert!(sql(text).is_err(), "{text}");
        }
    }
}
