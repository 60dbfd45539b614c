"""Benchmarks on a local Kafka: `python -m ops.bench --help`."""
