"""libgriddle, through the C programs of tests/lib and tests/soak."""
