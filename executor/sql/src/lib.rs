//! Spark SQL's parser, analyser and optimiser rules.
