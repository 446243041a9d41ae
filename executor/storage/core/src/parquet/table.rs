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
use super::statistics;
use crate::error::{invalid_setting, refusal};
use crate::files::{Access, DataFile};
use crate::scan::pruning::Knowledge;
use crate::scan::{Decoding, Split};
use crate::schema::position;
use crate::store::pending::in_parallel;
use crate::table::Survey;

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
        let (files, footers) =
            files.iter().zip(footers).filter_map(|(file, own)| Some((file.clone(), own?))).unzip();
        Ok((files, Self { all: footers, options: options.clone() }))
    }

    /// Columns are found by name, so this refuses a file in which their ids would find others.
    pub fn check_ids(&self, table: &Fields) -> Result<()> {
        let is_known = |own: &FieldRef| id(own).is_some() || position(table, own.name()).is_some();
        let fits = |own: &Fields| own.iter().any(is_known) && names_follow_ids(own, table);
        let Some(odd) = self.all.iter().find(|footer| !fits(&footer.fields)) else { return Ok(()) };
        let message = format!(
            "Cannot read {}: its columns do not have the table's physical names, and matching \
             them by field id alone is not supported.",
            odd.location
        );
        Err(refusal("UNSUPPORTED_FEATURE", message))
    }

    /// The file and the row count of each row group.
    pub fn row_groups(&self) -> impl Iterator<Item = (usize, u64)> {
        self.all.iter().enumerate().flat_map(|(file, footer)| {
            footer.metadata.row_groups().iter().map(move |group| (file, group.num_rows() as u64))
        })
    }

    pub fn knowledge(&self, field: &Field) -> Knowledge {
        statistics::knowledge(&self.all, field, &self.options)
    }

    /// A split for each row group, weighed by the columns that are read.
    pub fn splits(&self, read: &[FieldRef]) -> Result<Vec<Split>> {
        let mut splits = Vec::new();
        for (file, footer) in self.all.iter().enumerate() {
            let mut leaves = Vec::new();
            for field in read {
                leaves.extend(
                    self.options
                        .find(footer, field)?
                        .into_iter()
                        .flat_map(|at| footer.leaves[at].clone()),
                );
            }
            for (index, group) in (0..).zip(footer.metadata.row_groups()) {
                let stored: i64 =
                    leaves.iter().map(|&leaf| group.column(leaf).compressed_size()).sum();
                // A row costs time however well it is compressed.
                let bytes = stored.max(group.num_rows()) as u64;
                splits.push(Split { file, range: index..index + 1, bytes });
            }
        }
        Ok(splits)
    }

    /// About how many bytes a column of values that vary in size holds in all.
    pub fn decoded_bytes(&self, field: &Field) -> u64 {
        let bytes = |chunk: &ColumnChunkMetaData| {
            chunk.unencoded_byte_array_data_bytes().unwrap_or(chunk.uncompressed_size()).max(0)
                as u64
        };
        let of_file = |footer: &Arc<Footer>| {
            let leaves = footer.leaves[self.options.find(footer, field).ok()??].clone();
            let groups = footer.metadata.row_groups().iter();
            Some(groups.flat_map(|group| &group.columns()[leaves.clone()]).map(bytes).sum::<u64>())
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
            id(field).is_none_or(|own| id(named) == Some(own)) && parts_follow_ids(field, named)
        }
        None => id(field).is_none_or(|own| table.iter().all(|other| id(other) != Some(own))),
    })
}

fn parts_follow_ids(stored: &Field, wanted: &Field) -> bool {
    let (own, others) = (types::parts(stored.data_type()), types::parts(wanted.data_type()));
    match types::is_struct(stored.data_type()) {
        true => names_follow_ids(own, others),
        false => own.iter().zip(others).all(|(own, other)| parts_follow_ids(own, other)),
    }
}
