"""The binary formats that the griddle command reads and writes."""
