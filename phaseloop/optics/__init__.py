"""Propagation, targets, grey-level encoding and metrics. Units are metres and radians."""
