//! What the driver knows of a table of Parquet files.

use std::sync::Arc;

use arrow::datatypes::{Field, FieldRef, Fields};
use datafusion_common::Result;
use firesteel_functions::types;
use firesteel_settings::known;
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use parquet::file::metadata::ColumnChunkMetaData;

use super::footer::Footer;
use super::options::{Inference, ReadOptions};
use super::{ranges, statistics};
use crate::Decoding;
use firesteel_storage::error::{invalid_setting, refusal};
use firesteel_storage::file_table::Survey;
use firesteel_storage::file_table::{FileRange, GroupsToRead, RowGroups};
use firesteel_storage::files::{Access, DataFile};
use firesteel_storage::scan::pruning::Knowledge;
use firesteel_storage::schema::position;
use firesteel_storage::store::pending::in_parallel;

pub fn survey(survey: Survey) -> Result<(Decoding, Vec<Field>)> {
    let (options, inference) =
        (ReadOptions::new(survey.options, survey.settings)?, Inference::new(survey.settings)?);
    let merges =
        survey.options.flag_or("mergeSchema", survey.settings, known::PARQUET_MERGES_SCHEMAS)?;
    let reads_ids = survey.settings.value(known::PARQUET_READS_IDS).map_err(invalid_setting)?;
    let fields = survey.declared(merges, |file| Footer::of(file)?.spark_fields(inference))?;
    let options = if reads_ids { options.with_ids(&fields) } else { options };
    Ok((Decoding::Parquet(options), fields))
}

/// The footer of each of a table's files.
pub struct Footers {
    all: Vec<Arc<Footer>>,
    options: ReadOptions,
}

impl Footers {
    /// With the files that have them.
    pub fn read(
        files: &[DataFile],
        access: &Access,
        options: &ReadOptions,
    ) -> Result<(Vec<DataFile>, Self)> {
        let footers = in_parallel(files, access.lanes(files)?, |file| {
            access.pardon(Footer::of_listed(file, &access.storage))
        })?;
        let (files, footers) = files
            .iter()
            .zip(footers)
            .filter_map(|(file, footer)| Some((file.clone(), footer?)))
            .unzip();
        Ok((files, Self { all: footers, options: options.clone() }))
    }
}

impl RowGroups for Footers {
    fn check_ids(&self, table: &[FieldRef]) -> Result<()> {
        let is_known =
            |field: &FieldRef| id(field).is_some() || position(table, field.name()).is_some();
        let fits = |fields: &Fields| fields.iter().any(is_known) && names_follow_ids(fields, table);
        let Some(odd) = self.all.iter().find(|footer| !fits(&footer.fields)) else { return Ok(()) };
        let message = format!(
            "Cannot read {}: its columns do not have the table's physical names, and matching \
             them by field id alone is not supported.",
            odd.location
        );
        Err(refusal("UNSUPPORTED_FEATURE", message))
    }

    fn sizes(&self) -> Vec<(usize, u64)> {
        self.all
            .iter()
            .enumerate()
            .flat_map(|(file, footer)| {
                footer
                    .metadata
                    .row_groups()
                    .iter()
                    .map(move |group| (file, group.num_rows() as u64))
            })
            .collect()
    }

    fn knowledge(&self, field: &Field) -> Knowledge {
        statistics::knowledge(&self.all, field, &self.options)
    }

    fn ranges(&self, read: &GroupsToRead) -> Result<Vec<FileRange>> {
        ranges::plan(&self.all, &self.options, read)
    }

    fn decoded_bytes(&self, field: &Field) -> u64 {
        let bytes = |chunk: &ColumnChunkMetaData| {
            chunk.unencoded_byte_array_data_bytes().unwrap_or(chunk.uncompressed_size()).max(0)
                as u64
        };
        let of_file = |footer: &Arc<Footer>| {
            let leaves = self.options.leaves(footer, field).ok()?;
            let groups = footer.metadata.row_groups().iter();
            let chunks = groups.flat_map(|group| leaves.iter().map(|leaf| group.column(*leaf)));
            Some(chunks.map(bytes).sum::<u64>())
        };
        self.all.iter().filter_map(of_file).sum()
    }
}

fn id(field: &Field) -> Option<&String> {
    field.metadata().get(PARQUET_FIELD_ID_META_KEY)
}

fn names_follow_ids(stored: &[FieldRef], table: &[FieldRef]) -> bool {
    stored.iter().all(|field| match position(table, field.name()).map(|at| &table[at]) {
        Some(named) => {
            id(field).is_none_or(|stored_id| id(named) == Some(stored_id))
                && parts_follow_ids(field, named)
        }
        None => {
            id(field).is_none_or(|stored_id| table.iter().all(|other| id(other) != Some(stored_id)))
        }
    })
}

fn parts_follow_ids(stored: &Field, wanted: &Field) -> bool {
    let (parts, others) = (types::parts(stored.data_type()), types::parts(wanted.data_type()));
    match types::is_struct(stored.data_type()) {
        true => names_follow_ids(parts, others),
        false => parts.iter().zip(others).all(|(part, other)| parts_follow_ids(part, other)),
    }
}
