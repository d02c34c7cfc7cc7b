"""The connection to a daemon, and the host memory that is shared with it."""
