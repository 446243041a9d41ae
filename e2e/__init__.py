"""Tests and benchmarks that use Firesteel as its users do."""
