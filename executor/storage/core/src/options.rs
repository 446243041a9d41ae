//! A data source's options. Each is taken by the code that honours it, and what is left has the
//! fate that the source's [`OptionRules`] give it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use datafusion_common::{DataFusionError, Result, internal_err};
use firesteel_functions::{Context, Zone};
use firesteel_settings::{Setting, Settings};
use parking_lot::Mutex;

use crate::error::{invalid_setting, refusal};

const ZONE: &str = "timeZone";
/// The most edits between a misspelt name and the one that is suggested for it.
const MAX_TYPOS: usize = 2;

/// Whether options are for a reader or a writer.
#[derive(Debug, Clone, Copy)]
pub enum Direction {
    /// The options of a reader.
    Reading,
    /// The options of a writer.
    Writing,
}

/// What becomes of an option that a program gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// The source takes it, and checks its value.
    Honoured,
    /// It tunes or limits how Spark works, and changes no row.
    Harmless,
    /// Any other value would change the result, and is refused.
    Only(&'static str),
    /// It would change the result.
    Refused,
    /// Spark ignores it too.
    Ignored,
}

/// Names that share a fate in reading, and one in writing. A last `*` stands for any ending.
pub type Rule = (&'static str, Fate, Fate);

/// Every option that Spark acts on for one source. Spark ignores any other there.
pub struct OptionRules {
    /// What messages call the source.
    pub source: &'static str,
    /// The first rule that names an option decides.
    pub groups: &'static [&'static [Rule]],
}

impl OptionRules {
    fn rules(&self) -> impl Iterator<Item = Rule> {
        // Every source reads the zone, and leaves it for the next that needs it.
        self.groups.concat().into_iter().chain([(ZONE, Fate::Harmless, Fate::Harmless)])
    }

    /// The rule for an option, whatever its case.
    pub fn rule(&self, option: &str) -> Option<Rule> {
        let is_named = |name: &str| match name.strip_suffix('*') {
            Some(start) => option.to_lowercase().starts_with(&start.to_lowercase()),
            None => option.eq_ignore_ascii_case(name),
        };
        self.rules().find(|(names, ..)| names.split_whitespace().any(is_named))
    }
}

/// Options by name, ignoring case. Of two with one name, the later counts.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Options(BTreeMap<String, Given>);

#[derive(Clone, PartialEq, Eq)]
struct Given {
    name: String,
    value: String,
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Options {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let given = pairs.into_iter().map(|(k, v)| Given { name: k.into(), value: v.into() });
        Self(given.map(|option| (option.name.to_lowercase(), option)).collect())
    }
}

impl Options {
    /// Removes an option, and gives its value. Names match in any case.
    pub fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(&name.to_lowercase()).map(|option| option.value)
    }

    /// Takes an option as `parser` reads it. The parser's error says what was expected.
    pub fn parse<T, E: Display>(
        &mut self,
        name: &str,
        parser: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Option<T>> {
        let parse = |value: String| parser(&value).map_err(|reason| invalid(name, &value, reason));
        self.take(name).map(parse).transpose()
    }

    /// Takes an option that is `true` or `false`.
    pub fn flag(&mut self, name: &str) -> Result<Option<bool>> {
        self.parse(name, |text| text.to_lowercase().parse().map_err(|_| "expected true or false"))
    }

    /// The option, or else the setting.
    pub fn flag_or(
        &mut self,
        name: &str,
        settings: &Settings,
        setting: Setting<bool>,
    ) -> Result<bool> {
        let usual = settings.value(setting).map_err(invalid_setting)?;
        Ok(self.flag(name)?.unwrap_or(usual))
    }

    /// `timeZone`, or else the session's. It stays, since every source takes it.
    pub fn zone(&self, settings: &Settings) -> Result<Zone> {
        let given = self.clone().parse(ZONE, str::parse)?;
        given.map_or_else(|| Ok(Context::new(settings).map_err(invalid_setting)?.zone), Ok)
    }

    /// Sets an option, unless it is set.
    pub fn or_set(&mut self, name: &str, value: &str) {
        self.0
            .entry(name.to_lowercase())
            .or_insert(Given { name: name.into(), value: value.into() });
    }

    /// Gives an option of Hadoop's the value that the settings have for it, unless it is set.
    pub fn or_hadoop(&mut self, name: &str, settings: &Settings) {
        if let Some(value) = settings.get(name).or(settings.get(&format!("spark.hadoop.{name}"))) {
            self.or_set(name, value.trim());
        }
    }

    /// Adds more options.
    pub fn extend<K: Into<String>, V: Into<String>>(
        &mut self,
        pairs: impl IntoIterator<Item = (K, V)>,
    ) {
        self.0.extend(Self::from_iter(pairs).0);
    }

    /// By their names in lower case.
    pub fn take_all(&mut self, wanted: fn(&str) -> bool) -> impl Iterator<Item = (String, String)> {
        self.0
            .extract_if(.., move |name, _| wanted(name))
            .map(|(name, option)| (name, option.value))
    }

    /// Takes an option of which only one value is supported, in any of these spellings.
    pub fn only(&mut self, name: &str, supported: &[&str]) -> Result<()> {
        let check =
            |text: &str| match supported.iter().any(|choice| choice.eq_ignore_ascii_case(text)) {
                true => Ok(()),
                false => Err(format!("only '{}' is supported", supported[0])),
            };
        self.parse(name, check).map(drop)
    }

    /// Settles the options that nothing has taken: refuses those that would change the result, and
    /// logs, once for each process, those that Spark ignores too.
    pub fn finish(self, source: &OptionRules, direction: Direction) -> Result<()> {
        static LOGGED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        let work = format!("{} {}", format!("{direction:?}").to_lowercase(), source.source);
        for Given { name, value } in self.0.into_values() {
            let fate = source.rule(&name).map(|(_, reading, writing)| match direction {
                Direction::Reading => reading,
                Direction::Writing => writing,
            });
            // A value may be a secret, so no message repeats one.
            let problem = match fate.unwrap_or(Fate::Ignored) {
                Fate::Honoured => return internal_err!("{work} did not take the option {name}"),
                Fate::Harmless => continue,
                Fate::Only(supported) if supported.eq_ignore_ascii_case(&value) => continue,
                Fate::Only(supported) => format!("must be '{supported}'"),
                Fate::Refused => "is not supported".to_owned(),
                Fate::Ignored => {
                    let meant = fate.is_none().then(|| suggestion(&name, source)).flatten();
                    let advice = meant.map(|meant| format!(" Did you mean '{meant}'?"));
                    let advice = advice.unwrap_or_default();
                    let note =
                        format!("The option '{name}' is ignored for {work}, as in Spark.{advice}");
                    if LOGGED.lock().insert(note.to_lowercase()) {
                        tracing::warn!("{note}");
                    }
                    continue;
                }
            };
            return Err(refusal(
                "UNSUPPORTED_OPTION",
                format!("The option '{name}' {problem} for {work}."),
            ));
        }
        Ok(())
    }
}

/// The source's option that `name` is most likely a misspelling of, if any is near.
fn suggestion(name: &str, source: &OptionRules) -> Option<&'static str> {
    let name = name.to_lowercase();
    let names = source.rules().flat_map(|(names, ..)| names.split_whitespace());
    let typos = names.map(|known| (strsim::osa_distance(&name, &known.to_lowercase()), known));
    let is_near = |(typos, known): &(usize, &str)| {
        *typos <= MAX_TYPOS.min(name.len() / 3) && !known.ends_with('*')
    };
    typos.filter(is_near).min().map(|(_, known)| known)
}

/// The error for an option whose value cannot be used.
pub fn invalid(name: &str, value: &str, reason: impl Display) -> DataFusionError {
    refusal("INVALID_OPTIONS", format!("The option {name} is set to '{value}': {reason}"))
}
