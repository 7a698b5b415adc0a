"""Memory as plain files: backups, exports and a repository's `.agent/` folder."""
