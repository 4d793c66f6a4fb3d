"""Two profiles in, a report out."""
