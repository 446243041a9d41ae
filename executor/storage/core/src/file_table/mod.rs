//! A table of files as the driver sees it: listed once, then scanned any number of times.

mod format;
mod inference;
mod lines;
mod opener;
mod parts;
mod plain;
mod survey;

use crate::scan::predicate::columns_read;
use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, OnceLock};

use arrow::array::UInt64Array;
use arrow::datatypes::{Field, FieldRef, Fields, Schema, SchemaRef};
use datafusion_common::{DataFusionError, Result, ScalarValue, Statistics};
use datafusion_physical_expr::PhysicalExpr;
use firesteel_functions::Shape;
use firesteel_functions::types::{self, same_name};
use firesteel_settings::{Settings, known};

use crate::error::refusal;
use crate::files::folders::{self, FolderColumns};
use crate::files::listing::Lister;
use crate::files::{Access, DataFile};
use crate::options::Direction;
use crate::scan::pruning::{Knowledge, survivors};
use crate::scan::{Scan, ScanSource, metadata};
use crate::schema::{check_unique_names, position};
use crate::store::Location;
use crate::table::TableSpec;
pub use format::{ALL_ROWS, Decoding, FileFormat, FileRange, GroupsToRead, RowGroups};
pub use inference::{Executors, Inference};
pub use lines::{Framing, LineParser};
use parts::Parts;
pub use plain::PlainFiles;
pub use survey::Survey;

/// Its columns are those of its files, then those that only its folders give, and last each file's
/// metadata.
#[derive(Clone)]
pub struct FileTable {
    name: String,
    schema: SchemaRef,
    /// The columns as the program or the files declare them, with their metadata.
    declared: Fields,
    /// The folders that were listed.
    roots: HashSet<Location>,
    access: Access,
    files: Arc<[DataFile]>,
    folder_columns: FolderColumns,
    decoding: Arc<dyn Decoding>,
    /// If its files go by field ids: its columns as they are stored, with those.
    pub field_ids: Option<Fields>,
    /// If its log has statistics: what the summaries of some files say of a column.
    pub summarise: Option<fn(&[DataFile], &Field) -> Knowledge>,
    /// Footers are read only once folder names and summaries have ruled out what they can.
    parts: Arc<OnceLock<Result<Parts, Arc<DataFusionError>>>>,
}

impl FileTable {
    /// Lists the files, and finds their columns unless the table gives them.
    pub fn open(format: &dyn FileFormat, table: &TableSpec, settings: &Settings) -> Result<Self> {
        let TableSpec { paths, columns: schema, partitioned_by, partitions, .. } = table.clone();
        let mut options = table.parse_options();
        let name = format!("{} {}", format.name(), paths.join(", "));
        let (zone, access) = (options.zone(settings)?, Access::new(settings, &mut options)?);
        let mut lister = Lister::new(&mut options, zone)?;
        lister.is_table = partitioned_by.is_some();
        let ignores_log =
            settings.value(known::IGNORE_SINK_LOG).map_err(crate::error::invalid_setting)?;
        lister.follows_sink_log = !ignores_log;
        let mut listing = lister.list(&paths, &access.storage)?;
        if let Some(known) = partitions {
            let is_known = |folder: Location| {
                listing
                    .roots
                    .iter()
                    .filter_map(|root| folder.below(root))
                    .any(|path| known.contains(path))
            };
            listing.files.retain(|file| file.location.parent().is_some_and(is_known));
        }
        let infers = settings.value(known::INFER_FOLDER_TYPES);
        let infers = infers.map_err(crate::error::invalid_setting)?;
        let mut from_folders = folders::discover(&mut listing, infers)?;
        if listing.files.is_empty() {
            let declared = partitioned_by.into_iter().flatten();
            from_folders = declared.map(|name| Field::new(name, types::STRING, true)).collect();
        }

        let given = schema.map(|columns| {
            columns.iter().map(|field| Field::clone(field).with_nullable(true)).collect()
        });
        let given = given.map(|given| take_folder_columns(given, &mut from_folders));
        if let Some(given) = &given {
            format.check_types(&Fields::from(given.clone()))?;
        }
        let survey = Survey {
            files: &listing.files,
            access: &access,
            given,
            options: &mut options,
            settings,
            zone,
            executors: table.executors.as_deref(),
        };
        let (decoding, fields) = format.survey(survey)?;
        options.finish(&format.option_rules(), Direction::Reading)?;
        let is_blank =
            format.allows_blank_files() && (listing.has_empty_files || !listing.files.is_empty());
        if fields.is_empty() && from_folders.is_empty() && !is_blank {
            let message = format!("Found no data to take the columns of {name} from. List them.");
            return Err(refusal("UNABLE_TO_INFER_SCHEMA", message));
        }
        let plain = |field: &Field| Field::new(field.name(), types::plain(field.data_type()), true);
        let declared = from_folders.iter().chain(&fields).cloned().collect();
        let columns = [fields, from_folders].map(|fields| fields.iter().map(plain).collect());
        let table = Self::new(name, access, listing.files, columns, zone, decoding)?;
        Ok(Self { declared, roots: listing.roots, ..table })
    }

    /// A table of files that are already listed, with the columns that they hold and those that
    /// folders give.
    pub fn new(
        name: String,
        access: Access,
        files: Vec<DataFile>,
        [mut columns, from_folders]: [Vec<Field>; 2],
        zone: firesteel_functions::Zone,
        decoding: Arc<dyn Decoding>,
    ) -> Result<Self> {
        let stored = columns.len();
        // A column that files hold too keeps its place, with the folder's name, type and value.
        let place = |column: Field| {
            let held =
                columns[..stored].iter().position(|field| same_name(field.name(), column.name()));
            match held {
                Some(place) => columns[place] = column,
                None => columns.push(column),
            }
            held.unwrap_or(columns.len() - 1)
        };
        let places = from_folders.into_iter().map(place).collect();
        let folder_columns = FolderColumns { places, stored, zone };
        let schema = Arc::new(Schema::new([columns, vec![metadata::field()]].concat()));
        check_unique_names(&schema)?;
        let (declared, roots, parts) = Default::default();
        Ok(Self {
            name,
            schema,
            declared,
            roots,
            access,
            files: files.into(),
            folder_columns,
            decoding,
            field_ids: None,
            summarise: None,
            parts,
        })
    }

    /// Without the metadata.
    pub fn columns(&self) -> &[FieldRef] {
        &self.schema.fields()[..self.schema.fields().len() - 1]
    }

    /// Of a row without the metadata.
    pub fn shape(&self) -> Shape {
        let part = |column: &FieldRef| {
            let place = position(&self.declared, column.name());
            place.map_or_else(Shape::default, |place| Shape::declared(&self.declared[place]))
        };
        Shape::default().with_parts(self.columns().iter().map(part).collect::<Vec<_>>()).loosened()
    }

    /// The names of the columns that folders give, the outermost first.
    pub fn partition_columns(&self) -> Vec<String> {
        self.folder_columns
            .places
            .iter()
            .map(|place| self.columns()[*place].name().clone())
            .collect()
    }

    /// The paths of the folders that have files, as their values spell them.
    pub fn partitions(&self) -> BTreeSet<String> {
        let names = self.partition_columns();
        self.files.iter().map(|file| folders::path(names.iter().zip(&file.folder_values))).collect()
    }

    /// The same folders, as they are named.
    pub fn folders(&self) -> BTreeSet<String> {
        let folders = self.files.iter().filter_map(|file| file.location.parent());
        folders
            .filter_map(|folder| {
                self.roots.iter().find_map(|root| folder.below(root)).map(str::to_owned)
            })
            .collect()
    }

    /// The values of `_metadata.file_path` in the partitions that have these values, however spelt.
    pub fn paths_in(&self, partitions: &BTreeSet<Vec<Option<String>>>) -> Result<HashSet<String>> {
        let keys = |files: &[DataFile]| -> Result<Vec<Vec<ScalarValue>>> {
            let columns = self.folder_columns.values(&self.schema, files)?;
            (0..files.len())
                .map(|row| {
                    columns
                        .iter()
                        .map(|(_, values)| ScalarValue::try_from_array(values, row))
                        .collect()
                })
                .collect()
        };
        let probes: Vec<_> = partitions
            .iter()
            .map(|values| DataFile { folder_values: values.clone(), ..DataFile::default() })
            .collect();
        let wanted: HashSet<_> = keys(&probes)?.into_iter().collect();
        let files =
            self.files.iter().zip(keys(&self.files)?).filter(|(_, key)| wanted.contains(key));
        Ok(files.map(|(file, _)| file.location.uri(1)).collect())
    }

    /// The table with only the files that it `keeps`.
    pub fn only(&self, mut keeps: impl FnMut(&DataFile) -> bool) -> Self {
        let files = self.files.iter().filter(|file| keeps(file)).cloned().collect();
        Self { files, parts: Arc::default(), ..self.clone() }
    }

    fn parts(&self) -> Result<&Parts> {
        let parts = self.parts.get_or_init(|| Parts::of(self).map_err(Arc::new));
        parts.as_ref().map_err(|error| DataFusionError::Shared(Arc::clone(error)))
    }
}

/// The fields that folders do not give. The others set the names and the types there.
fn take_folder_columns(mut fields: Vec<Field>, from_folders: &mut [Field]) -> Vec<Field> {
    for column in from_folders {
        if let Some(place) = fields.iter().position(|field| same_name(field.name(), column.name()))
        {
            *column = fields.remove(place);
        }
    }
    fields
}

impl ScanSource for FileTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn is_columnar(&self) -> bool {
        self.decoding.has_row_groups()
    }

    fn files(&self) -> Option<Vec<String>> {
        Some(self.files.iter().map(|file| file.location.uri(3)).collect())
    }

    fn only_files(&self, paths: &HashSet<String>) -> Result<Arc<dyn ScanSource>> {
        Ok(Arc::new(self.only(|file| paths.contains(&file.location.uri(1)))))
    }

    fn only_fields(&self, mut columns: Vec<Field>) -> Option<Arc<dyn ScanSource>> {
        columns.retain(|column| position(self.columns(), column.name()).is_some());
        if columns.is_empty() {
            return None;
        }
        let decoding = self.decoding.only_fields(columns)?;
        Some(Arc::new(Self { decoding, parts: Arc::default(), ..self.clone() }))
    }

    fn narrowed(&self, filters: &[Arc<dyn PhysicalExpr>]) -> Result<Option<Arc<dyn ScanSource>>> {
        if filters.is_empty() || self.folder_columns.places.is_empty() && self.summarise.is_none() {
            return Ok(None);
        }
        let mut known = vec![Knowledge::Nothing; self.schema.fields().len()];
        for index in columns_read(&[], filters) {
            if let Some(summarise) =
                self.summarise.filter(|_| self.folder_columns.is_in_files(index))
            {
                known[index] = summarise(&self.files, self.schema.field(index));
            }
        }
        for (index, values) in self.folder_columns.values(&self.schema, &self.files)? {
            known[index] = Knowledge::Constant(values);
        }
        let survives =
            survivors(filters, &self.schema, &known, &UInt64Array::new_null(self.files.len()))?;
        let mut verdicts = survives.iter();
        Ok(survives
            .contains(&false)
            .then(|| Arc::new(self.only(|_| verdicts.next() == Some(&true))) as _))
    }

    fn is_repeatable(&self) -> bool {
        !self.access.pardons_failures()
    }

    fn statistics(&self) -> Option<&Statistics> {
        Some(self.parts().ok()?.statistics(self))
    }

    fn plan_scan(
        &self,
        projection: &[usize],
        filters: &[Arc<dyn PhysicalExpr>],
        slots: usize,
        settings: &Settings,
    ) -> Result<Scan> {
        self.parts()?.plan_scan(self, projection, filters, slots, settings)
    }
}
