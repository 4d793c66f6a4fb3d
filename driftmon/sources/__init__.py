"""Places that the daemon fetches rows from."""
