import torch

from phaseloop.kernels.window import over_window


def roughness(stack, plane):
    """Of one colour, out of focus: the RMS of amplitude less its 5x5 mean, over the mean."""
    blurred = torch.arange(len(stack), device=plane.device)[:, None, None] != plane
    ripple = (stack - over_window(stack, 5))[blurred]
    return float(ripple.square().mean().sqrt() / stack[blurred].mean())


def speckle_contrast(amplitude):
    """Of intensity, in the middle of a picture that should be even."""
    rows, columns = amplitude.shape
    intensity = amplitude[rows // 4 : -rows // 4, columns // 4 : -columns // 4].square()
    return float(intensity.std() / intensity.mean())
