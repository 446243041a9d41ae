//! The options of PostgreSQL's JDBC driver, and what becomes of them here.

use firesteel_storage::options::Fate::{Harmless, Honoured, Only, Refused};
use firesteel_storage::options::{OptionRules, Rule};

use crate::options::JDBC;

pub const RULES: OptionRules = OptionRules { source: "jdbc", groups: &[JDBC, POSTGRES] };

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_option_of_sparks_is_classified() {
        let lines = include_str!("../../../formats/tests/spark_options.txt").lines();
        for (format, option) in lines.filter_map(|line| line.split_once(' ')) {
            assert!(format != "jdbc" || RULES.rule(option).is_some(), "no rule for {option}");
        }
    }
}
