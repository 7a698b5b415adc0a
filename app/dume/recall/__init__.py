"""Finding the memories and passages that bear on a question."""
