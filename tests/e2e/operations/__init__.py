"""What each operation computes."""
