"""Compares how Spark and Firesteel read files, and lists the options of Spark's formats."""
