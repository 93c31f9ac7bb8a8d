"""The solvers side by side."""
