"""Code that the system tests and the benchmarks share."""
