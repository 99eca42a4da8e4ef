"""The players: scripts, networks, search, and adapters for a user's own."""
