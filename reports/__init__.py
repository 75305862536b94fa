"""ArviZ figures, HTML pages and JSON records of results. They work without a topic."""
