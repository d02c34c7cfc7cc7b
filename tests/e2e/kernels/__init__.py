"""The CUDA kernels, at the sizes and values where they change their ways."""
