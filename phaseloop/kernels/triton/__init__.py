"""Triton versions of the pointwise and stencil operations. Their twins are one folder up."""

import os

# Fused multiply-adds. Unless it is told, Triton 3.9 warns that 3.10 will do without them.
os.environ.setdefault("TRITON_DEFAULT_FP_FUSION", "1")
