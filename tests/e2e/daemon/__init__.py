"""The daemon as its protocol shows it: order, scheduling, memory, limits and faults."""
