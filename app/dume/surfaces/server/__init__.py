"""The server as a process: starting, finding and stopping it."""
