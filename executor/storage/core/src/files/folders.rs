//! Columns that come from folder names such as `year=2024`.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringViewArray};
use arrow::datatypes::{Field, Schema};
use datafusion_common::Result;
use firesteel_functions::types::same_name;
use firesteel_functions::{Context, Zone, cast_array};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::DataFile;
use super::listing::Listing;
use crate::error::refusal;
use crate::guess::Guess;

const NULL_FOLDER: &str = "__HIVE_DEFAULT_PARTITION__";

/// Where the table has them, and the time zone in which their values are read.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FolderColumns {
    /// Their places among the table's columns.
    pub places: Vec<usize>,
    /// How many of the table's first columns its files hold. Folders may give some of those too.
    pub stored: usize,
    /// The zone of the timestamps in folders' names.
    pub zone: Zone,
}

impl FolderColumns {
    /// Whether the column at this place of the table is read from within files.
    pub fn is_in_files(&self, place: usize) -> bool {
        place < self.stored && !self.places.contains(&place)
    }

    /// Each column's place in the table, and its value for each of `files`.
    pub fn values(&self, table: &Schema, files: &[DataFile]) -> Result<Vec<(usize, ArrayRef)>> {
        let context = Context { zone: self.zone, ..Context::default() };
        let column = |(place, index): (usize, usize)| {
            let texts = files.iter().map(|file| file.folder_values[place].as_deref());
            let texts: ArrayRef = Arc::new(texts.collect::<StringViewArray>());
            Ok((index, cast_array(&context, &texts, table.field(index).data_type())?))
        };
        self.places.iter().copied().enumerate().map(column).collect()
    }
}

/// Finds the columns, with the types that their values suggest, and gives each file its values.
pub fn discover(listing: &mut Listing, infers_types: bool) -> Result<Vec<Field>> {
    let named: Vec<_> = listing.files.iter().map(|file| named_folders(file, listing)).collect();
    let Some(deepest) = (0..named.len()).max_by_key(|&file| named[file].len()) else {
        return Ok(Vec::new());
    };
    let names: Vec<String> = named[deepest].iter().map(|(name, _)| name.clone()).collect();
    if names.is_empty() && !listing.recursive {
        // As in Spark, a subfolder that names no value is no part of the table.
        listing.files.retain(|file| {
            file.location.parent().is_some_and(|folder| listing.roots.contains(&folder))
        });
        return Ok(Vec::new());
    }
    let agrees = |pairs: &[(String, Option<String>)]| {
        pairs.len() == names.len()
            && pairs.iter().zip(&names).all(|(pair, name)| same_name(&pair.0, name))
    };
    if let Some(odd) = named.iter().position(|pairs| !agrees(pairs)) {
        let (one, other) = (&listing.files[deepest].location, &listing.files[odd].location);
        let message = format!("The folders of {one} and {other} name different columns.");
        return Err(refusal("CONFLICTING_PARTITION_COLUMN_NAMES", message));
    }
    for (file, pairs) in listing.files.iter_mut().zip(named) {
        file.folder_values = pairs.into_iter().map(|(_, value)| value).collect();
    }
    let field = |(place, name): (usize, String)| {
        let values = listing.files.iter().filter_map(|file| file.folder_values[place].as_deref());
        Field::new(
            name,
            values.filter(|_| infers_types).fold(Guess::Nothing, Guess::with_folder).data_type(),
            true,
        )
    };
    Ok(names.into_iter().enumerate().map(field).collect())
}

/// The nested folders for these values, escaped as Hive does.
pub fn path<'a>(values: impl Iterator<Item = (&'a String, &'a Option<String>)>) -> String {
    let escape = |text: &str| -> String {
        let is_special = |character: char| {
            character.is_ascii_control() || "\"#%'*/:=?\\{[]^".contains(character)
        };
        text.chars()
            .map(|character| {
                if is_special(character) {
                    format!("%{:02X}", character as u32)
                } else {
                    character.into()
                }
            })
            .collect()
    };
    let folders = values.map(|(name, value)| {
        format!("{}={}", escape(name), value.as_deref().map_or(NULL_FOLDER.into(), escape))
    });
    folders.collect::<Vec<_>>().join("/")
}

/// The `name=value` folders between the file's base and the file, outermost first.
fn named_folders(file: &DataFile, listing: &Listing) -> Vec<(String, Option<String>)> {
    let unescape = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let mut named: Vec<_> = std::iter::successors(file.location.parent(), |folder| folder.parent())
        .take_while(|folder| !listing.recursive && !listing.bases.contains(folder))
        .filter_map(|folder| {
            let (name, value) = folder.name().split_once('=')?;
            Some((unescape(name), (value != NULL_FOLDER).then(|| unescape(value))))
        })
        .collect();
    named.reverse();
    named
}
