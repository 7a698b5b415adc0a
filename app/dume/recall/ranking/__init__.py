"""Scoring everything that an entity has against a query."""
