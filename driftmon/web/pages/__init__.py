"""The pages that the daemon serves, and the same views as one file."""
