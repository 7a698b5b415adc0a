"""Named facts: their schemas, current state, history and rendered block."""
