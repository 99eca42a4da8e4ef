"""The HTTP server, and the table that it serves."""
