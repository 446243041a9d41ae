"""Stands in for the JVM that PySpark calls, so that PySpark's own classes run unchanged.

Names in camel case are the JVM's, because PySpark calls them.
"""
