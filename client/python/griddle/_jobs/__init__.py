"""Turns the steps that operations describe into requests, and runs them."""
