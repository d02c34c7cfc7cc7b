"""The public operations. Each checks its arguments and describes its work as steps."""
