//! Every option that Spark acts on for each source, and what becomes of it here.
//!
//! An option that is not listed for a source is one that Spark ignores there.

use Fate::{Harmless, Honoured, Ignored, Only, Refused};

use crate::Format;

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

const FILES: &[Rule] = &[
    ("basePath modifiedAfter modifiedBefore pathGlobFilter recursiveFileLookup", Honoured, Ignored),
    ("ignoreCorruptFiles ignoreMissingFiles", Honoured, Ignored),
    ("archivePathFilter", Refused, Ignored),
    ("ignoredPathSegmentRegex", Only("^[._]"), Ignored),
    ("ignoreInvalidPartitionPaths", Only("false"), Ignored),
    ("maxRecordsPerFile txnAppId txnVersion", Ignored, Honoured),
    // The driver has acted on these.
    ("path paths partitionOverwriteMode", Harmless, Harmless),
    ("mapreduce.*", Harmless, Harmless),
];

const PARQUET: &[Rule] = &[
    ("mergeSchema datetimeRebaseMode int96RebaseMode", Honoured, Ignored),
    ("compression parquet.compression parquet.block.size", Ignored, Honoured),
    ("parquet.crypto.* parquet.encryption.*", Refused, Refused),
    // The other settings of Spark's Parquet library lay out pages, dictionaries and indexes.
    ("parquet.* spark.sql.variant.inferShreddingSchema", Harmless, Harmless),
];

const ORC: &[Rule] = &[
    ("mergeSchema orc.force.positional.evolution", Honoured, Ignored),
    ("compression orc.compress", Ignored, Refused),
    ("orc.force.positional.evolution.level", Only("1"), Ignored),
    ("orc.proleptic.gregorian orc.proleptic.gregorian.default", Only("false"), Refused),
    ("orc.skip.corrupt.data", Only("false"), Ignored),
    ("orc.key.provider", Refused, Refused),
    ("orc.*", Harmless, Refused),
];

const AVRO: &[Rule] = &[
    ("datetimeRebaseMode", Honoured, Ignored),
    ("compression recordName recordNamespace", Ignored, Honoured),
    ("avroSchema avroSchemaUrl", Refused, Refused),
    ("ignoreExtension", Only("true"), Ignored),
    ("avro.mapred.ignore.inputs.without.extension", Only("false"), Ignored),
    ("enableStableIdentifiersForUnionType", Only("false"), Ignored),
    ("positionalFieldMatching", Only("false"), Harmless),
    // A recursive schema is refused, and the prefix needs stable identifiers.
    ("recursiveFieldMaxDepth stableIdentifierPrefixForUnionType", Harmless, Ignored),
    // Only `from_avro` has a mode.
    ("mode", Ignored, Ignored),
];

const LINES: &[Rule] =
    &[("encoding charset lineSep", Honoured, Honoured), ("compression codec", Ignored, Honoured)];

const RECORDS: &[Rule] = &[
    ("dateFormat timestampFormat timestampNTZFormat locale", Honoured, Honoured),
    ("mode columnNameOfCorruptRecord multiLine", Honoured, Ignored),
    ("enableDateTimeParsingFallback", Only("false"), Ignored),
    ("singleVariantColumn", Refused, Refused),
    // Inference looks at every record, and there is no TIME type.
    ("samplingRatio timeFormat", Harmless, Harmless),
];

const CSV: &[Rule] = &[
    ("header sep delimiter quote escape charToEscapeQuoteEscaping comment", Honoured, Honoured),
    ("nullValue emptyValue nanValue positiveInf negativeInf", Honoured, Honoured),
    ("ignoreLeadingWhiteSpace ignoreTrailingWhiteSpace", Honoured, Honoured),
    ("inferSchema preferDate enforceSchema maxColumns", Honoured, Ignored),
    ("columnPruning unescapedQuoteHandling", Honoured, Ignored),
    ("quoteAll escapeQuotes extension", Ignored, Honoured),
    ("maxCharsPerColumn inputBufferSize", Harmless, Ignored),
];

const JSON: &[Rule] = &[
    ("primitivesAsString prefersDecimal dropFieldIfAllNull inferTimestamp", Honoured, Ignored),
    ("allowComments allowSingleQuotes allowUnquotedFieldNames", Honoured, Ignored),
    ("allowNumericLeadingZeros allowNonNumericNumbers", Honoured, Ignored),
    ("allowBackslashEscapingAnyCharacter allowUnquotedControlChars", Honoured, Ignored),
    ("ignoreNullFields", Ignored, Honoured),
    ("pretty sortKeys writeNonAsciiCharacterAsCodePoint", Ignored, Only("false")),
    ("explodeEmbeddedArray", Refused, Ignored),
    ("maxNestingDepth maxNumLen maxStringLen useUnsafeRow", Harmless, Ignored),
];

const TEXT: &[Rule] = &[("wholetext", Honoured, Ignored)];

const JDBC: &[Rule] = &[
    ("url dbtable numPartitions queryTimeout sessionInitStatement", Honoured, Honoured),
    ("partitionColumn lowerBound upperBound", Honoured, Ignored),
    ("pushDownPredicate preferTimestampNTZ", Honoured, Ignored),
    ("query", Honoured, Refused),
    // The driver has acted on these.
    ("customSchema", Harmless, Ignored),
    ("createTableColumnTypes", Ignored, Harmless),
    ("truncate cascadeTruncate createTableOptions txnAppId txnVersion", Ignored, Honoured),
    ("tableComment", Ignored, Refused),
    ("preferTimestampNanos", Only("false"), Ignored),
    ("prepareQuery", Refused, Ignored),
    ("keytab principal", Refused, Refused),
    ("connectionProvider", Only("basic"), Only("basic")),
    ("driver fetchsize batchsize isolationLevel hint refreshKrb5Config", Harmless, Harmless),
    ("pushDownAggregate pushDownJoin pushDownLimit", Harmless, Harmless),
    ("pushDownOffset pushDownTableSample", Harmless, Harmless),
];

/// Spark hands every other option to PostgreSQL's JDBC driver.
const POSTGRES: &[Rule] = &[
    ("user password ssl sslmode sslrootcert", Honoured, Honoured),
    ("ApplicationName connectTimeout currentSchema", Honoured, Honoured),
    ("sslcert sslkey sslpassword* sslfactory* sslhostnameverifier", Refused, Refused),
    ("authenticationPluginClassName requireAuth socketFactory*", Refused, Refused),
    ("options service replication localSocketAddress PGHOST PGPORT PGDBNAME", Refused, Refused),
    ("channelBinding", Only("prefer"), Only("prefer")),
    ("gssEncMode", Only("disable"), Only("disable")),
    ("sslNegotiation", Only("postgres"), Only("postgres")),
    ("targetServerType", Only("any"), Only("any")),
    ("readOnly", Harmless, Only("false")),
    (
        "adaptiveFetch* allowEncodingChanges assumeMinServerVersion autosave binaryTransfer* \
         cancelSignalTimeout classLoaderStrategy cleanupSavepoints connectExecutor* \
         convertBooleanToNumeric databaseMetadataCacheFields* defaultRowFetchSize \
         disableColumnSanitiser escapeSyntaxCallMode flushCacheOnDdl groupStartupParameters gss* \
         hideUnprivilegedObjects hostRecheckSeconds jaas* kerberosServerName loadBalanceHosts \
         logger* loginTimeout logServerErrorDetail logUnclosedConnections maxResultBuffer \
         maxSendBufferSize pemKeyAlgorithm preferQueryMode preparedStatementCache* \
         prepareThreshold protocolVersion quoteReturningIdentifiers readOnlyMode \
         receiveBufferSize reWriteBatchedInserts* scramMaxIterations sendBufferSize socketTimeout \
         sslResponseTimeout sspiServiceClass stringtype tcpKeepAlive tcpNoDelay unknownLength \
         useSpnego xmlFactoryFactory",
        Harmless,
        Harmless,
    ),
];

const DELTA: &[Rule] = &[
    ("versionAsOf timestampAsOf", Honoured, Refused),
    ("ignoreCorruptFiles ignoreMissingFiles datetimeRebaseMode int96RebaseMode", Honoured, Ignored),
    ("compression parquet.compression parquet.block.size", Ignored, Honoured),
    ("maxRecordsPerFile txnAppId txnVersion", Ignored, Honoured),
    // The driver has acted on these.
    ("path mergeSchema overwriteSchema partitionOverwriteMode", Harmless, Harmless),
    ("readChangeFeed readChangeData", Only("false"), Ignored),
    ("startingVersion startingTimestamp endingVersion endingTimestamp", Refused, Ignored),
    ("replaceWhere replaceOn replaceUsing targetAlias userMetadata delta.*", Ignored, Refused),
    ("useNullIntolerantEqualityWithDPO writePartitionColumns", Ignored, Refused),
    ("dataChange", Ignored, Only("true")),
    ("parquet.crypto.* parquet.encryption.*", Refused, Refused),
    ("optimizeWrite parquet.*", Harmless, Harmless),
];

/// What a set of options is for.
#[derive(Debug, Clone, Copy)]
pub enum Source {
    Files(Format),
    Delta,
    Jdbc,
}

impl Source {
    /// The first that names an option decides.
    pub fn rules(self) -> impl Iterator<Item = Rule> {
        let groups: &[&[Rule]] = match self {
            Self::Files(Format::Parquet) => &[FILES, PARQUET],
            Self::Files(Format::Orc) => &[FILES, ORC],
            Self::Files(Format::Avro) => &[FILES, AVRO],
            Self::Files(Format::Csv) => &[FILES, LINES, RECORDS, CSV],
            Self::Files(Format::Json) => &[FILES, LINES, RECORDS, JSON],
            Self::Files(Format::Text) => &[FILES, LINES, TEXT],
            Self::Delta => &[DELTA],
            Self::Jdbc => &[JDBC, POSTGRES],
        };
        // Every source reads the zone, and leaves it for the next that needs it.
        groups.concat().into_iter().chain([(super::ZONE, Harmless, Harmless)])
    }

    /// The rule for an option, whatever its case.
    pub fn rule(self, option: &str) -> Option<Rule> {
        let is_named = |name: &str| match name.strip_suffix('*') {
            Some(start) => option.to_lowercase().starts_with(&start.to_lowercase()),
            None => option.eq_ignore_ascii_case(name),
        };
        self.rules().find(|(names, ..)| names.split_whitespace().any(is_named))
    }
}

impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Files(format) => format.fmt(f),
            Self::Delta => f.write_str("delta"),
            Self::Jdbc => f.write_str("jdbc"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_option_of_sparks_is_classified() {
        for line in include_str!("../../tests/spark_options.txt").lines() {
            let (format, option) = line.split_once(' ').unwrap();
            let source = Format::named(format).map_or(Source::Jdbc, Source::Files);
            assert!(source.rule(option).is_some(), "{format} has no rule for {option}");
        }
    }
}
