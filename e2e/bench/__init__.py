"""Benchmarks. Each checks its answers and takes its ratios side by side."""
