"""Starting a run, and the loop that plays it out."""
