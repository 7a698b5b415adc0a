"""Ingested files and their text, as the store holds them."""
