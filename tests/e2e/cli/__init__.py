"""The griddle command: its commands and options, and how it runs a job."""
