"""Measuring bots: one alone, two on the same deals, or many in a ladder."""
