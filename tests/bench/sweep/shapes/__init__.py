"""The jobs of any_shape.py, and the libraries that run them."""
