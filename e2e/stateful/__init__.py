"""Random sequences of DDL, writes and caches, checked after every step against Spark or a model."""
