"""Fits models to a data set, into a calibration."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path

import torch

from phaseloop.calib.model_pictures import draw_fit
from phaseloop.calib.reporting import Observer, record
from phaseloop.calib.station import Finding
from phaseloop.errors import InputError
from phaseloop.files.calibration import Calibration, Fitted
from phaseloop.files.captures import Captures, find_captures
from phaseloop.models import team
from phaseloop.models.catalogue import blueprint_of
from phaseloop.models.examples import Reader, Register
from phaseloop.models.fitting import Fit, Outcome, fit_model
from phaseloop.models.training import History
from phaseloop.optics.warp import Resampler


def learn(
    dataset: Path,
    calibration: Calibration,
    colours: list[str],
    fit: Fit,
    device: torch.device,
    observer: Observer,
    replace: bool = False,
) -> None:
    """A fit that was interrupted goes on, and one that is finished is kept. Another model is
    replaced only if that is asked for. All is checked before the first colour starts."""
    work = []
    for colour in colours:
        captures = find_captures(dataset, calibration.rig.only(colour))
        fit.trained(captures.planes())
        run = _digest(fit, captures.digest())
        present = calibration.laser(colour).model
        if present and not replace:
            if present.run == run:
                continue
            raise InputError(
                f"{calibration.folder} has a {colour} model from other data or settings; choose "
                "another -o, or replace it with `phaseloop calibrate fit --overwrite`."
            )
        work.append((colour, captures, _register(captures, calibration, colour, device), run))

    for colour, captures, register, run in work:
        reader = Reader(calibration.rig.only(colour), register)
        plain = calibration.supposing(model=None)
        name = f"{colour}-checkpoint-{_digest(run, device.type, plain.laser(colour))}.safetensors"
        outcome = fit_model(
            blueprint_of(plain, colour, device),
            captures, reader, fit, calibration.folder / name,
            _progress(observer, f"{colour} {fit.model}", calibration),
        )  # fmt: skip
        if not team.rank():
            finding = _finding(calibration, colour, fit, run, outcome)
            record(calibration, colour, "model", finding, observer)
            (calibration.folder / name).unlink()


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _register(
    captures: Captures, calibration: Calibration, colour: str, device: torch.device
) -> Register | None:
    if not captures.in_camera_pixels:
        return None
    warps = calibration.registration(colour)
    resampler = cache(lambda plane: Resampler(warps[plane], calibration.rig.shape, device))
    return lambda photo, plane: resampler(plane)(photo)


def _progress(
    observer: Observer, task: str, calibration: Calibration
) -> Callable[[float, History], None]:
    def tell(share: float, history: History) -> None:
        if share == 0 and not team.rank():  # the data have passed, and a checkpoint will follow
            calibration.create()
        detail = f"epoch {len(history.training)}, validation L1 {history.validation[-1]:.4f}"
        observer.progress(task, share, detail)

    return tell


def _finding(
    calibration: Calibration, colour: str, fit: Fit, run: str, outcome: Outcome
) -> Finding:
    model, scores = outcome.mismatch.model, outcome.scores
    picture = draw_fit(outcome)
    weights = {name: values.cpu().numpy() for name, values in model.state_dict().items()}
    fitted = Fitted(
        name=fit.model,
        size=model.blueprint.size,
        planes=model.blueprint.trained,
        iris=model.blueprint.iris,
        response=model.response().tolist(),
        weights=calibration.write_arrays(colour, "model", weights),
        run=run,
        scores=scores,
    )
    caption = (
        f"{fit.model} predicts the validation captures to {scores['val']:.1f} dB, against "
        f"{scores['ideal']:.1f} for ideal optics."
    )
    if "held_out" in scores:
        caption += f" The held-out plane scores {scores['held_out']:.1f}."
    return Finding({"model": fitted}, picture, caption)
