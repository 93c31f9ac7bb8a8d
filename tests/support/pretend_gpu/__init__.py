"""A CUDA device played by the CPU, so that the GPU's code paths run where there is none.

It keeps a GPU's rules: devices do not mix, streams do not wait for each other, and a graph repeats
only what it recorded. It says nothing of speed, or of NVIDIA's libraries. It needs PyTorch's CPU
build, and is imported before it: `pytest -p tests.support.pretend_gpu.plugin`.
"""
