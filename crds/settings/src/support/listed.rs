//! The SQL settings that Spark and its table formats define, and what Firesteel does about each.

use std::collections::BTreeMap;
use std::sync::LazyLock;

/// One row of `spark.tsv`.
pub struct Listed {
    /// Empty if it has none, or none that the list can state.
    pub default: &'static str,
    /// Spark no longer has it, and accepts only its old default.
    pub is_removed: bool,
    /// Spark reads these where the setting itself is not set.
    pub other_names: Vec<&'static str>,
}

/// What Firesteel does about a setting. `classes.txt` explains each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Honoured,
    Harmless,
    /// With the value that is implemented besides the default, if there is one.
    Fixed(Option<&'static str>),
}

/// Every listed setting, by its key.
pub static SETTINGS: LazyLock<BTreeMap<&str, Listed>> = LazyLock::new(|| {
    let row = |line: &'static str| {
        let mut cells = line.split('\t');
        let [key, default, note] = [(); 3].map(|()| cells.next().unwrap_or_default());
        let is_removed = note == "removed";
        let other_names = note.split(',').filter(|name| !is_removed && !name.is_empty()).collect();
        (key, Listed { default, is_removed, other_names })
    };
    lines(include_str!("spark.tsv")).map(row).collect()
});

/// By key, or by the start of keys followed by `*`.
static CLASSES: LazyLock<BTreeMap<String, Class>> = LazyLock::new(|| {
    let (mut classes, mut heading) = (BTreeMap::new(), ("", ""));
    for line in lines(include_str!("classes.txt")) {
        if let Some(inside) = line.strip_prefix('[') {
            heading = inside.trim_end_matches(']').split_once(' ').unwrap_or_default();
            continue;
        }
        for entry in line.split(' ') {
            let (name, value) = entry.split_once('=').unzip();
            let class = match heading.0 {
                "honoured" => Class::Honoured,
                "harmless" => Class::Harmless,
                _ => Class::Fixed(value),
            };
            classes.insert(format!("{}{}", heading.1, name.unwrap_or(entry)), class);
        }
    }
    classes
});

/// The lines of a data file, without blank ones and comments.
pub(super) fn lines(text: &'static str) -> impl Iterator<Item = &'static str> {
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// The setting that `name` is the key or another name of, with its key.
pub fn find(name: &str) -> Option<(&'static str, &'static Listed)> {
    static KEYS: LazyLock<BTreeMap<&str, &str>> = LazyLock::new(|| {
        let names = |(key, listed): (&&'static str, &'static Listed)| {
            let key = *key;
            listed.other_names.iter().map(move |name| (*name, key))
        };
        SETTINGS.iter().flat_map(names).collect()
    });
    let (key, listed) = SETTINGS.get_key_value(KEYS.get(name).copied().unwrap_or(name))?;
    Some((key, listed))
}

/// The class of a listed setting. `None` if nobody has given it one.
pub fn class(key: &str) -> Option<Class> {
    static FAMILIES: LazyLock<Vec<(&str, Class)>> = LazyLock::new(|| {
        CLASSES.iter().filter_map(|(name, class)| Some((name.strip_suffix('*')?, *class))).collect()
    });
    if crate::known::has(key) {
        return Some(Class::Honoured);
    }
    if SETTINGS.get(key).is_some_and(|listed| listed.is_removed) {
        return Some(Class::Fixed(None));
    }
    let families = FAMILIES.iter().filter(|(start, _)| key.starts_with(start));
    let family = || families.max_by_key(|(start, _)| start.len()).map(|(_, class)| *class);
    CLASSES.get(key).copied().or_else(family)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_setting_of_spark_and_delta_has_a_class() {
        let unclassified: Vec<_> = SETTINGS.keys().filter(|key| class(key).is_none()).collect();
        assert!(unclassified.is_empty(), "add these to classes.txt: {unclassified:#?}");
        assert!(SETTINGS.len() > 1000);
    }

    #[test]
    fn every_name_with_a_class_is_a_setting() {
        for name in CLASSES.keys() {
            let is_start = |start| SETTINGS.keys().any(|key| key.starts_with(start));
            assert!(
                name.strip_suffix('*').map_or(SETTINGS.contains_key(&**name), is_start),
                "{name}"
            );
        }
    }
}
