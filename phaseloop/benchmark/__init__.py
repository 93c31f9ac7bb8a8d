"""Times the kernels, the solver and the live loop, on this machine and for one rig."""
