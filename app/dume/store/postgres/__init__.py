"""PostgreSQL as the authority, with local LMDB as its replica. Needs the `postgres` extra."""
