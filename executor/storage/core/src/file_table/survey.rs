//! Finding a table's columns from its files.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields};
use datafusion_common::Result;
use firesteel_functions::{Zone, types};
use firesteel_settings::Settings;

use super::Executors;
use crate::Options;
use crate::error::refusal;
use crate::files::{Access, DataFile, OpenFile};
use crate::schema::position;
use crate::store::pending::in_parallel;

/// What a format is given.
pub struct Survey<'a> {
    /// The table's files, in order.
    pub files: &'a [DataFile],
    /// How to reach them.
    pub access: &'a Access,
    /// The columns that the program or the catalog gives, without those of folders.
    pub given: Option<Vec<Field>>,
    /// The reader's, of which the format takes its own.
    pub options: &'a mut Options,
    /// The session's.
    pub settings: &'a Settings,
    /// The zone of times that name none.
    pub zone: Zone,
    /// Without them, the driver does all the work.
    pub executors: Option<&'a dyn Executors>,
}

impl Survey<'_> {
    /// For formats whose files list their columns: the first file's, or with `merges` those of all.
    pub fn declared(
        self,
        merges: bool,
        of_file: impl Fn(&Arc<OpenFile>) -> Result<Vec<Field>> + Sync,
    ) -> Result<Vec<Field>> {
        let Self { files, access, given, .. } = self;
        let read = |file: &DataFile| {
            access.pardon(OpenFile::open(file, &access.storage).and_then(|opened| of_file(&opened)))
        };
        match given {
            Some(fields) => Ok(fields),
            None if !merges => {
                let mut each = files.iter().filter_map(|file| read(file).transpose());
                // Hive leaves ORC files with no columns where a task had no rows.
                each.find(|fields| !fields.as_ref().is_ok_and(Vec::is_empty))
                    .unwrap_or(Ok(Vec::new()))
            }
            None => {
                let each = in_parallel(files, access.lanes(files)?, read)?;
                let merged = each
                    .into_iter()
                    .flatten()
                    .try_fold(Fields::empty(), |all, fields| merge(&all, &fields.into()))?;
                Ok(merged.iter().map(|field| Field::clone(field)).collect())
            }
        }
    }
}

fn merge(left: &Fields, right: &Fields) -> Result<Fields> {
    let mut all = left.to_vec();
    for field in right {
        match position(left, field.name()) {
            None => all.push(Arc::clone(field)),
            Some(at) => {
                all[at] =
                    Field::clone(&left[at]).with_data_type(merge_types(&left[at], field)?).into()
            }
        }
    }
    Ok(all.into())
}

fn merge_types(left: &Field, right: &Field) -> Result<DataType> {
    use DataType::*;
    let part = |at: usize| {
        merge_types(&types::parts(left.data_type())[at], &types::parts(right.data_type())[at])
    };
    Ok(match (left.data_type(), right.data_type()) {
        (ours, theirs) if types::plain(ours) == types::plain(theirs) => ours.clone(),
        (Struct(ours), Struct(theirs)) => Struct(merge(ours, theirs)?),
        (List(_), List(_)) => types::array(part(0)?),
        (Map(..), Map(..)) => types::map(part(0)?, part(1)?),
        (Decimal128(ours, scale), Decimal128(theirs, same)) if scale == same => {
            Decimal128(*ours.max(theirs), *scale)
        }
        (ours, theirs) => {
            let (name, ours, theirs) = (left.name(), types::name(ours), types::name(theirs));
            return Err(refusal(
                "CANNOT_MERGE_SCHEMAS",
                format!("`{name}` is {ours} in one file and {theirs} in another."),
            ));
        }
    })
}
