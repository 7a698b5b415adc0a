"""Anything worth keeping that has no name: memories, their links, and what the judge said."""
