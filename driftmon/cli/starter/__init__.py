"""What `driftmon init` finds out about data, and the configuration that it writes."""
