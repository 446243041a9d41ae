//! Every option that Spark acts on for each file format, and what becomes of it here.

use firesteel_storage::options::Fate::{Harmless, Honoured, Ignored, Only, Refused};
use firesteel_storage::options::{OptionRules, Rule};

use crate::Format;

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

pub fn rules(format: Format) -> OptionRules {
    let groups: &[&[Rule]] = match format {
        Format::Parquet => &[FILES, PARQUET],
        Format::Orc => &[FILES, ORC],
        Format::Avro => &[FILES, AVRO],
        Format::Csv => &[FILES, LINES, RECORDS, CSV],
        Format::Json => &[FILES, LINES, RECORDS, JSON],
        Format::Text => &[FILES, LINES, TEXT],
    };
    OptionRules { source: format.name(), groups }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_option_of_sparks_is_classified() {
        let lines = include_str!("../tests/spark_options.txt").lines();
        for (format, option) in lines.filter_map(|line| line.split_once(' ')) {
            let named = Format::ALL.into_iter().filter(|known| known.name() == format);
            assert!(
                named.map(rules).all(|rules| rules.rule(option).is_some()),
                "{format} {option}"
            );
        }
    }
}
