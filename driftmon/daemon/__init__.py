"""The wiring: threads, the schedule and the server around each monitor and its storage."""
