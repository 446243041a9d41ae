//! Keeps what looks like a credential out of text that others may read.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{LazyLock, PoisonError, RwLock};

use regex::{Captures, Regex};

use crate::support;

pub(crate) const REDACTED: &str = "(redacted)";
/// A name that holds one of these anywhere is a secret's.
const SECRET_PARTS: [&str; 8] =
    ["secret", "password", "passwd", "passphrase", "pwd", "token", "credential", "authorization"];
/// A key that follows one of these is a column, which opens nothing.
const KEYS_OF_ROWS: [&str; 8] =
    ["foreign", "group", "join", "merge", "partition", "primary", "sort", "unique"];
/// A shorter secret is hidden only where it stands as a word, since it may be part of any other.
const DISTINCT_BYTES: usize = 8;

/// The secrets that [`redact`] knows by their values.
static HIDDEN: RwLock<BTreeSet<String>> = RwLock::new(BTreeSet::new());

/// Whether a setting, option or variable of this name holds a secret.
pub(crate) fn is_secret(key: &str) -> bool {
    let name = key.to_lowercase();
    let is_real_key = |(at, _)| {
        let before = name[..at].trim_end_matches(['.', '_', '-']);
        !KEYS_OF_ROWS.iter().any(|word| before.ends_with(word))
    };
    let looks_secret = SECRET_PARTS.iter().any(|part| name.contains(part))
        || name.match_indices("key").any(is_real_key)
        || name.split(|c: char| !c.is_alphabetic()).any(|word| word == "pass")
        || ["pass", "Pass", "PASS"].iter().any(|end| key.ends_with(end))
            && !name.ends_with("bypass");
    looks_secret && !support::is_listed(key)
}

/// Whether the value itself must be a secret, and is not just a secret's path, name or provider.
pub(crate) fn is_credential(key: &str, value: &str) -> bool {
    let name = key.to_lowercase();
    let ends = ["secret", "password", "passwd", "passphrase", "pass", "pwd", "token", "key"];
    let names_a_kubernetes_secret = name.contains(".secrets.") || name.contains(".secretkeyref.");
    value.len() >= DISTINCT_BYTES
        && ends.iter().any(|end| name.ends_with(end))
        && !names_a_kubernetes_secret
}

/// If `name` is a secret's, makes [`redact`] hide `value` from now on, in this whole process.
pub fn hide_if_secret(name: &str, value: &str) {
    if !is_secret(name) {
        return;
    }
    // The parser takes quotes and escapes out of it, so a plan has only the pieces between them.
    let quoting = ['\'', '"', '`', '\\'];
    let pieces = value.split(quoting).filter(|piece| piece.len() >= DISTINCT_BYTES / 2);
    let texts = pieces.chain([value.trim().trim_matches(quoting)]).filter(|text| !text.is_empty());
    HIDDEN.write().unwrap_or_else(PoisonError::into_inner).extend(texts.map(str::to_owned));
}

/// Hides the values in `password=x`, `token 'x'` and `://user:x@` and in their kin, and those that
/// were given to [`hide_if_secret`].
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut shown = match value_of_secret_setting(text) {
        Some(start) => format!("{}{REDACTED}", &text[..start]).into(),
        None => hide_labelled(text),
    };
    let hidden = HIDDEN.read().unwrap_or_else(PoisonError::into_inner);
    let mut present: Vec<_> = hidden.iter().filter(|secret| shown.contains(*secret)).collect();
    // One secret may hold another.
    present.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    for secret in present {
        shown = hide_value(&shown, secret).into();
    }
    shown
}

/// Where the value starts, if the text is a `SET` statement for a secret.
fn value_of_secret_setting(text: &str) -> Option<usize> {
    static SET: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"\A(?:\s|--.*\n|(?s:/\*.*?\*/))*(?i-u:set)\s+([^\s=]+)\s*=\s*").ok()
    });
    let found = SET.as_ref()?.captures(text)?;
    is_secret(&found[1]).then(|| found[0].len())
}

fn hide_value(text: &str, secret: &str) -> String {
    let is_in_word = |next: char| next.is_alphanumeric() || next == '_';
    let (mut shown, mut copied) = (String::new(), 0);
    for (start, _) in text.match_indices(secret) {
        let end = start + secret.len();
        let is_word = !text[..start].ends_with(is_in_word) && !text[end..].starts_with(is_in_word);
        if is_word || secret.len() >= DISTINCT_BYTES {
            shown.extend([&text[copied..start], REDACTED]);
            copied = end;
        }
    }
    shown + &text[copied..]
}

/// Hides each value whose surroundings say that it is a secret.
fn hide_labelled(text: &str) -> Cow<'_, str> {
    static LABELLED: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let word = "secret|passw(?:or)?d|passphrase|pwd|(?:access|account|api|private)[._-]?key";
        // Not `tokens`, `tokenizer`, `passed` or `bypass`.
        let short = r"(?:(?i-u:token)|(?:(?-u:\b)|_)(?i-u:pass)|Pass)(?:[._A-Z0-9-][\w.-]*)?";
        let name = format!(r"(?:(?i-u:{word})[\w.-]*|{short})").replace(r"\w", "A-Za-z0-9_");
        let value = r#"[bfru]?'[^']*'|[bfru]?"[^"]*"|\{[^}]*\}|(?<bare>[^\s&;,)'"=][^\s&;,)'"]*)"#;
        let forms = [
            format!(r#"(?<set>(?i-u:set) +[^\s=]*)?(?<a>{name}['"`]? *==? *)(?:{value})"#),
            format!(r#"(?<b>{name}(?:['"`] *[:,]? *| +))'[^']*'|(?<c>{name}" *[:,] *)"[^"]*""#),
            r#"(?<d>[?&]sig=|Bearer )[A-Za-z0-9%._~+/=-]{16,}"#.to_owned(),
            r"(?<e>://[^/\s:@]+:)[^/\s@]+(?<at>@)".to_owned(),
        ];
        Regex::new(&forms.join("|")).ok()
    });
    let hide = |found: &Captures| {
        let part = |name| found.name(name).map_or("", |part| part.as_str());
        // In a traceback, `password = fetch(…)` is code that gets the secret.
        if part("set").is_empty() && part("a").ends_with(' ') && is_call_or_index(part("bare")) {
            return found[0].to_owned();
        }
        ["set", "a", "b", "c", "d", "e"].map(part).concat() + REDACTED + part("at")
    };
    LABELLED.as_ref().map_or(REDACTED.into(), |labelled| labelled.replace_all(text, hide))
}

fn is_call_or_index(code: &str) -> bool {
    let rest = code.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_' || c == '.');
    rest.starts_with(['(', '['])
}

/// The value of a table's option or property as it may be shown or stored. Their names are the user's
/// own, so a `key` in one makes a secret only of a store's.
pub fn redact_property<'a>(name: &str, value: &'a str) -> Cow<'a, str> {
    let of_a_store = name.starts_with("fs.") || name.contains(".fs.");
    let judged = if of_a_store { name.to_owned() } else { name.to_lowercase().replace("key", "") };
    let is_labelled = redact(&format!("{name}=x")).ends_with(REDACTED);
    if is_secret(&judged) || is_labelled { REDACTED.into() } else { redact(value) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_hidden_and_their_surroundings_kept() {
        for (text, shown) in [
            ("jdbc:postgresql://db/a?password=x%20&b=1", "jdbc:postgresql://db/a?password=#&b=1"),
            ("OPTIONS (user 'a', PASSWORD 'x y')", "OPTIONS (user 'a', PASSWORD #)"),
            ("SET fs.s3a.secret.key = x", "SET fs.s3a.secret.key = #"),
            (r#".option("password", "x").load()"#, r#".option("password", #).load()"#),
            ("{'access_key': 'x'}", "{'access_key': #}"),
            ("https://me:x@host:80/", "https://me:#@host:80/"),
            ("Server=db;Uid=a;Pwd=x(y;Port=1", "Server=db;Uid=a;Pwd=#;Port=1"),
            ("PWD={x;y};a=1", "PWD=#;a=1"),
            ("-Ddb.passwd=x -DDB_PASS=y dbPass=z", "-Ddb.passwd=# -DDB_PASS=# dbPass=#"),
            ("sql('SET my.token = f(x')", "sql('SET my.token = #')"),
            ("-- salt\nset salt.key=x, y", "-- salt\nset salt.key=#"),
            (r#"if token_id == b"x":"#, "if token_id == #:"),
            ("token = eyJh.eyJz.c2ln", "token = #"),
            ("https://a/b?sv=1&sig=0123456789abcdef%3D", "https://a/b?sv=1&sig=#"),
            ("Authorization: Bearer 0123456789abcdef", "Authorization: Bearer #"),
        ] {
            assert_eq!(redact(text), shown.replace('#', "(redacted)"));
        }
    }

    #[test]
    fn code_and_prose_about_secrets_are_left_alone() {
        for text in [
            r#"secret "keys" not found"#,
            "the token is wrong",
            "ON a.key = b.key",
            r#"tokens = x.split(" ")"#,
            "tokenizer = Tokenizer(max_tokens=5, bypass=True)",
            r#"token = line.split(" ")[0]"#,
            r#"password = os.environ["HOME"]"#,
        ] {
            assert_eq!(redact(text), text);
        }
    }

    #[test]
    fn a_name_says_whether_it_is_a_secrets() {
        for name in ["spark.executorEnv.DB_PASS", "a.passwd", "a.pwd", "dbPass", "PGPASS", "a.key"]
        {
            assert!(is_secret(name), "{name}");
        }
        for name in ["spark.sql.mapKeyDedupPolicy", "join_key", "a.bypass", "passenger.count"] {
            assert!(!is_secret(name), "{name}");
        }
    }

    #[test]
    fn a_known_secret_is_hidden_wherever_it_stands() {
        hide_if_secret("salt.secret", r"'open\'sesame-42'");
        hide_if_secret("pwd", "q7");
        hide_if_secret("day", "monday");
        let shown = redact(r#"concat(Utf8("open'sesame-42x"), q7, q77, monday)"#);
        assert_eq!(shown, r##"concat(Utf8("#'#x"), #, q77, monday)"##.replace('#', REDACTED));
    }
}
