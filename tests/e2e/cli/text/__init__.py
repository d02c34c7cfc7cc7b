"""The numbers and tables that the griddle command reads and writes as text."""
