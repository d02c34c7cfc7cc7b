"""Expressions: graphs of NumPy's functions, from text or from a traced callable to the wire."""
