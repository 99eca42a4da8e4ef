"""The game in Python: rules, one game, many games, what a seat sees, and records."""
