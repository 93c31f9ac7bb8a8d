"""CUDA and Triton kernels and their plain PyTorch twins. Tensors in, tensors out."""
