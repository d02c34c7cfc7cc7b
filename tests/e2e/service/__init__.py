"""griddled on a machine: starting, stopping, logging and the files that it keeps."""
