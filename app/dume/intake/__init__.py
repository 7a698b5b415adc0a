"""Ingest: crawls folders, and reads their files into searchable text."""
