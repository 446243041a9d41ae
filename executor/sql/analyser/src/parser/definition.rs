//! The statements that make, fill and list views, tables and databases.

use std::collections::BTreeMap;

use arrow::datatypes::Field;

use super::lexer::Kind;
use super::{Parser, SYNTAX_ERROR};
use crate::tree::{
    Alteration, Aspect, DataSource, IfExists, Lifetime, Listing, ObjectKind, Partition, Statement,
    TableDefinition, ViewDefinition,
};
use crate::{CATALOG, Result};

impl Parser<'_> {
    /// `None` if the statement is of another kind.
    pub(super) fn definition(&mut self) -> Result<Option<Statement>> {
        const LISTINGS: [(&str, Listing); 5] = [
            ("SHOW TABLES", Listing::Tables),
            ("SHOW VIEWS", Listing::Views),
            ("SHOW DATABASES", Listing::Databases),
            ("SHOW SCHEMAS", Listing::Databases),
            ("SHOW FUNCTIONS", Listing::Functions),
        ];
        let source = |parser: &mut Self| parser.eat_any(&["FROM", "IN"]);
        Ok(Some(
            if let Some(replace) = self.choose(&[("CREATE OR REPLACE", true), ("CREATE", false)]) {
                self.create(replace)?
            } else if let Some(kind) = self.object_kind("DROP") {
                let if_exists = self.eat("IF EXISTS");
                let statement = Statement::Drop { name: self.dotted_name()?, kind, if_exists };
                self.eat("PURGE");
                statement
            } else if self.eat_any(&["DROP DATABASE", "DROP SCHEMA"]) {
                let (if_exists, name) = (self.eat("IF EXISTS"), self.database()?);
                Statement::DropDatabase {
                    name,
                    if_exists,
                    cascade: self.choose(&[("CASCADE", true), ("RESTRICT", false)]) == Some(true),
                }
            } else if let Some(kind) = self.object_kind("ALTER") {
                let name = self.dotted_name()?;
                match self.after("RENAME TO", Self::dotted_name)? {
                    Some(to) => Statement::Rename { name, kind, to },
                    None if kind == ObjectKind::View && self.eat("AS") => {
                        Statement::AlterView { name, query: self.query()? }
                    }
                    None => Statement::Alter(name, kind, self.alteration()?),
                }
            } else if self.eat_any(&["MSCK REPAIR TABLE", "REPAIR TABLE"]) {
                const MODES: [(&str, (bool, bool)); 3] = [
                    ("ADD PARTITIONS", (true, false)),
                    ("DROP PARTITIONS", (false, true)),
                    ("SYNC PARTITIONS", (true, true)),
                ];
                let name = self.dotted_name()?;
                let (adds, drops) = self.choose(&MODES).unwrap_or((true, false));
                let alteration = Alteration::RecoverPartitions { adds, drops };
                Statement::Alter(name, ObjectKind::Table, alteration)
            } else if self.eat("ANALYZE TABLE") {
                // Plans are made from measured sizes, so there are no statistics to gather.
                let name = self.dotted_name()?;
                while !self.sees_end() {
                    self.advance();
                }
                Statement::Refresh { name }
            } else if self.eat("SHOW PARTITIONS") {
                Statement::ShowTable(
                    self.dotted_name()?,
                    Aspect::Partitions(
                        self.after("PARTITION", Self::partition)?.unwrap_or_default(),
                    ),
                )
            } else if self.eat("SHOW TBLPROPERTIES") {
                Statement::ShowTable(self.dotted_name()?, Aspect::Properties)
            } else if self.eat("SHOW CREATE TABLE") {
                Statement::ShowTable(self.dotted_name()?, Aspect::Definition)
            } else if self.eat("TRUNCATE TABLE") {
                Statement::Truncate(
                    self.dotted_name()?,
                    self.after("PARTITION", Self::constant_partition)?.unwrap_or_default(),
                )
            } else if self.eat("REFRESH TABLE") {
                Statement::Refresh { name: self.dotted_name()? }
            } else if self.eat_any(&["USE DATABASE", "USE SCHEMA", "USE"]) {
                Statement::Use(self.database()?)
            } else if let Some(listing) = self.choose(&LISTINGS) {
                let database = source(self).then(|| self.database()).transpose()?;
                self.eat("LIKE");
                Statement::Show {
                    listing,
                    database,
                    pattern: (self.peek().kind == Kind::String)
                        .then(|| self.string())
                        .transpose()?,
                }
            } else if self.eat("SHOW COLUMNS") {
                if !source(self) {
                    return Err(self.expected("FROM or IN"));
                }
                Statement::ShowColumns(self.dotted_name()?)
            } else if let Some(lazy) =
                self.choose(&[("CACHE LAZY TABLE", true), ("CACHE TABLE", false)])
            {
                let name = self.dotted_name()?;
                self.after("OPTIONS", Self::options)?;
                let has_query = self.eat("AS") || !self.sees_end();
                Statement::Cache { name, query: has_query.then(|| self.query()).transpose()?, lazy }
            } else if self.eat("UNCACHE TABLE") {
                Statement::Uncache {
                    if_exists: self.eat("IF EXISTS"),
                    name: Some(self.dotted_name()?),
                }
            } else if self.eat("CLEAR CACHE") {
                Statement::Uncache { name: None, if_exists: true }
            } else {
                return Ok(None);
            },
        ))
    }

    fn sees_end(&self) -> bool {
        self.peek().kind == Kind::End || self.sees(";")
    }

    fn alteration(&mut self) -> Result<Alteration> {
        let partitions = |parser: &mut Self| {
            let mut each = Vec::new();
            while each.is_empty() || parser.eat(",") || parser.sees("PARTITION") {
                each.push(parser.expect("PARTITION").and_then(|()| parser.constant_partition())?);
            }
            parser.refuse(&["LOCATION"]).map(|()| each)
        };
        Ok(if self.eat_any(&["ADD COLUMNS", "ADD COLUMN"]) {
            Alteration::AddColumns(
                if self.sees("(") { self.tuple(Self::column) } else { self.list(Self::column) }?
                    .into(),
            )
        } else if self.eat("SET TBLPROPERTIES") {
            Alteration::SetProperties(self.properties()?)
        } else if self.eat("RECOVER PARTITIONS") {
            Alteration::RecoverPartitions { adds: true, drops: false }
        } else if self.sees("ADD IF") || self.sees("ADD PARTITION") {
            let if_not_exists = self.eat("ADD") && self.eat("IF NOT EXISTS");
            Alteration::AddPartitions { partitions: partitions(self)?, if_not_exists }
        } else if self.sees("DROP IF") || self.sees("DROP PARTITION") {
            let if_exists = self.eat("DROP") && self.eat("IF EXISTS");
            let partitions = partitions(self)?;
            self.eat("PURGE");
            Alteration::DropPartitions { partitions, if_exists }
        } else {
            let words = format!("{} {}", self.peek().text, self.ahead(1).text).to_uppercase();
            return Err(self.at().unsupported(format!("ALTER … {}", words.trim_end())));
        })
    }

    /// `verb TABLE` or `verb VIEW`.
    fn object_kind(&mut self, verb: &str) -> Option<ObjectKind> {
        let (table, view) = (format!("{verb} TABLE"), format!("{verb} VIEW"));
        self.choose(&[(&table, ObjectKind::Table), (&view, ObjectKind::View)])
    }

    /// A partition in which every column has its value.
    fn constant_partition(&mut self) -> Result<Partition> {
        let (at, partition) = (self.at(), self.partition()?);
        match partition.iter().find(|(_, value)| value.is_none()) {
            Some((name, _)) => Err(at.error(
                "INVALID_SQL_SYNTAX.EMPTY_PARTITION_VALUE",
                format!("The partition column `{name}` needs a value."),
            )),
            None => Ok(partition),
        }
    }

    fn database(&mut self) -> Result<String> {
        self.eat(&format!("{CATALOG} ."));
        Ok(self.dotted_name()?.join("."))
    }

    fn create(&mut self, replace: bool) -> Result<Statement> {
        const VIEWS: [(&str, Lifetime); 5] = [
            ("TEMPORARY VIEW", Lifetime::Session),
            ("TEMP VIEW", Lifetime::Session),
            ("GLOBAL TEMPORARY VIEW", Lifetime::Global),
            ("GLOBAL TEMP VIEW", Lifetime::Global),
            ("VIEW", Lifetime::Catalog),
        ];
        let (at, view) = (self.at(), self.choose(&VIEWS));
        let is_external = view.is_none() && self.eat("EXTERNAL TABLE");
        let is_table = is_external || view.is_none() && self.eat("TABLE");
        if view.is_none() && !is_table && !self.eat_any(&["DATABASE", "SCHEMA"]) {
            self.eat_any(&["TEMPORARY", "TEMP"]);
            return Err(at.unsupported(format!("CREATE {}", self.peek().text.to_uppercase())));
        }
        let if_exists = match (replace, self.eat("IF NOT EXISTS")) {
            (false, true) if matches!(view, None | Some(Lifetime::Catalog)) => IfExists::Keep,
            (_, true) => {
                return Err(at.error(SYNTAX_ERROR, "This statement takes no IF NOT EXISTS."));
            }
            (true, _) => IfExists::Replace,
            _ => IfExists::Fail,
        };
        Ok(match view {
            Some(lifetime) => Statement::CreateView {
                name: self.dotted_name()?,
                lifetime,
                if_exists,
                definition: self.view()?,
            },
            None if is_table => Statement::CreateTable {
                name: self.dotted_name()?,
                if_exists,
                definition: self.table(is_external)?,
            },
            None => {
                let name = self.database()?;
                self.after("COMMENT", Self::string)?;
                self.refuse(&["LOCATION", "WITH DBPROPERTIES", "WITH PROPERTIES"])?;
                Statement::CreateDatabase { name, if_exists }
            }
        })
    }

    fn view(&mut self) -> Result<ViewDefinition> {
        let typed = self.sees("(") && !self.ahead(2).is_any(&[",", ")", "COMMENT"]);
        if typed || self.sees("USING") {
            let schema = typed.then(|| self.tuple(Self::column)).transpose()?.map(Into::into);
            return Ok(ViewDefinition::DataSource { files: self.files(None)?, schema });
        }
        let column = |parser: &mut Self| {
            let name = parser.identifier()?;
            parser.after("COMMENT", Self::string)?;
            Ok(name)
        };
        let columns = if self.sees("(") { self.tuple(column)? } else { Vec::new() };
        self.after("COMMENT", Self::string)?;
        self.refuse(&["TBLPROPERTIES", "WITH SCHEMA"])?;
        self.expect("AS")?;
        Ok(ViewDefinition::Query { query: self.query()?, columns })
    }

    fn table(&mut self, is_external: bool) -> Result<TableDefinition> {
        let has_columns = self.sees("(") && !self.sees_subquery();
        let mut fields: Option<Vec<Field>> =
            has_columns.then(|| self.tuple(Self::column)).transpose()?;
        let (mut format, mut options, mut table) =
            (String::new(), BTreeMap::new(), TableDefinition::default());
        let (at, mut location) = (self.at(), None);
        loop {
            self.refuse(&["CLUSTERED BY", "CLUSTER BY", "ROW FORMAT", "LIKE"])?;
            if let Some(is_hive) = self.choose(&[("USING", false), ("STORED AS", true)]) {
                format = self.dotted_name()?.join(".").to_lowercase();
                // An overwrite of a Hive table spares the partitions that it has no rows for.
                options
                    .extend(is_hive.then(|| ("partitionoverwritemode".into(), "dynamic".into())));
            } else if self.eat("OPTIONS") {
                options.append(&mut self.options()?);
            } else if self.eat("LOCATION") {
                location = Some(self.string()?);
            } else if self.eat("PARTITIONED BY") {
                table.partitioned_by =
                    self.tuple(|parser| match parser.ahead(1).is_any(&[",", ")"]) {
                        true => parser.identifier(),
                        false => parser.column().map(|field| {
                            fields.get_or_insert_default().push_mut(field).name().clone()
                        }),
                    })?;
            } else if self.eat("TBLPROPERTIES") {
                table.properties = self.properties()?;
            } else if self.eat("COMMENT") {
                table.comment = Some(self.string()?);
            } else {
                break;
            }
        }
        table.query = (self.eat("AS") || !self.sees_end()).then(|| self.query()).transpose()?;
        let paths: Vec<_> = location.into_iter().chain(options.remove("path")).collect();
        if paths.len() > 1 {
            return Err(at.error(SYNTAX_ERROR, "Give LOCATION or the option path, not both."));
        }
        table.files = DataSource { format, paths, options };
        Ok(TableDefinition { schema: fields.map(Into::into), is_external, ..table })
    }

    /// A table pads or checks `CHAR` and `VARCHAR`, so its column's metadata keeps their length.
    pub(super) fn column(&mut self) -> Result<Field> {
        self.string_types.clear();
        let field = self.field()?;
        let declared =
            firesteel_functions::chars::spell(field.data_type(), &mut self.string_types.drain(..));
        let field = firesteel_functions::chars::declare(field, Some(declared));
        self.refuse(&["DEFAULT", "GENERATED"])?;
        Ok(field)
    }

    /// `USING format OPTIONS (…)`. The path is an option unless it stood before.
    pub(super) fn files(&mut self, path: Option<String>) -> Result<DataSource> {
        let at = self.at();
        self.expect("USING")?;
        let format = self.dotted_name()?.join(".").to_lowercase();
        let mut options = self.after("OPTIONS", Self::options)?.unwrap_or_default();
        match (path, options.remove("path")) {
            (None, None) if options.contains_key("url") => {
                Ok(DataSource { format, paths: Vec::new(), options })
            }
            (Some(path), None) | (None, Some(path)) => {
                Ok(DataSource { format, paths: vec![path], options })
            }
            _ => Err(at.error(SYNTAX_ERROR, "Give the path of the files exactly once.")),
        }
    }

    fn options(&mut self) -> Result<BTreeMap<String, String>> {
        let (at, mut options) = (self.at(), BTreeMap::new());
        for (key, value) in self.tuple(Self::option)? {
            if options.insert(key.to_lowercase(), value).is_some() {
                return Err(at.error("DUPLICATE_KEY", format!("Found duplicate keys `{key}`.")));
            }
        }
        Ok(options)
    }

    /// Unlike options, their names keep their case.
    fn properties(&mut self) -> Result<BTreeMap<String, String>> {
        Ok(self.tuple(Self::option)?.into_iter().collect())
    }

    fn option(&mut self) -> Result<(String, String)> {
        let quoted = self.peek().kind == Kind::String;
        let key = match quoted {
            true => super::lexer::unescape(self.advance().text),
            false => self.dotted_name()?.join("."),
        };
        self.eat("=");
        let bare = self.peek().kind == Kind::Number || self.peek().is_any(&["TRUE", "FALSE"]);
        Ok((key, if bare { self.advance().text.to_lowercase() } else { self.string()? }))
    }
}
