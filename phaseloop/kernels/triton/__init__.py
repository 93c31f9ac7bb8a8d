"""Triton versions of the pointwise and stencil operations. Their twins are one folder up."""
