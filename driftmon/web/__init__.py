"""The HTTP API, the pages and the HTML report."""
