"""Benchmarks rewheel against other tools. Run it with tools/benchmark."""
