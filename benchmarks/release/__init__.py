"""This checkout beside an earlier release of it."""
