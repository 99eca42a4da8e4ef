"""The players: scripts, networks, a user's own and outside programs; and games with them seated."""
