"""The algorithms that ship. Each is one file, on public names alone, to copy and change."""
