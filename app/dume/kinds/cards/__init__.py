"""Pull requests, exceptions and incidents, kept as Markdown cards."""
