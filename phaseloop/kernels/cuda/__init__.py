"""The CUDA source of the FFT-bearing kernels, and the code that compiles and launches it."""
