"""The models by name, and to and from a calibration."""

import torch

from phaseloop.errors import InputError
from phaseloop.files.calibration import Calibration, Iris, NetworkSize
from phaseloop.kernels.backend import Backend
from phaseloop.models.model import Blueprint, Model
from phaseloop.models.networks import CnnProp, CnnPropCnn, Hil, PropCnn
from phaseloop.models.neural_holography import NeuralHolography
from phaseloop.models.physical import Physical
from phaseloop.optics.encoding import Encoder
from phaseloop.optics.reconstruct import paths

MODELS: dict[str, type[Model]] = {
    "physical": Physical,
    "cnnpropcnn": CnnPropCnn,
    "cnnprop": CnnProp,
    "propcnn": PropCnn,
    "hil": Hil,
    "nh": NeuralHolography,
    "asm": Model,
}


def model_class(name: str) -> type[Model]:
    if name not in MODELS:
        raise InputError(f"There is no model {name!r}; choose from {', '.join(MODELS)}.")
    return MODELS[name]


def blueprint_of(
    calibration: Calibration, colour: str, device: torch.device, backend: Backend = "auto"
) -> Blueprint:
    """The colour's model as it was fitted, or else the table as far as it was measured."""
    rig, laser = calibration.rig.only(colour), calibration.laser(colour)
    iris = laser.iris or (Iris(radius=rig.apertures[0]) if rig.apertures[0] else None)
    planes, size = tuple(range(rig.plane_count)), NetworkSize()
    if fitted := laser.model:
        iris, planes, size = fitted.iris, fitted.planes, fitted.size
    encoder, known = Encoder(rig, device, calibration), laser.response is not None
    return Blueprint(paths(rig)[0], encoder, iris, planes, size, backend, known)


def load_model(
    calibration: Calibration,
    colour: str,
    device: torch.device | str = "cpu",
    backend: Backend = "auto",
) -> Model:
    """Ready to predict, and to give gradients to the phase. With no fit, it is the ideal table."""
    fitted, device = calibration.laser(colour).model, torch.device(device)
    model = model_class(fitted.name if fitted else "asm")(
        blueprint_of(calibration, colour, device, backend)
    )
    if fitted:
        weights = calibration.read_arrays(fitted.weights)
        model.load_state_dict({name: torch.from_numpy(v) for name, v in weights.items()})
    return model.to(device).requires_grad_(False)
