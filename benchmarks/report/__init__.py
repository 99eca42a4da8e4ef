"""The sections of the results page. benchmarks/results.py runs them."""
