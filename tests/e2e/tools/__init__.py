"""The benchmark, the build scripts and the docs' examples."""
