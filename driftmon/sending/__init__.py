"""Counting away from the daemon and posting the counts to it: what the client and Spark share."""
