"""Runs every part, and lays out the tables."""

from statistics import fmean

from bench.calibration import models, rigs, scenes, steps
from phaseloop import Fit, measure_table, open_table
from phaseloop.benchmark.presenting import markdown

_SCORES = "train", "test", "held_out"


def measured(rig, folder, patterns):
    with open_table(rig) as opened:
        measure_table(opened, folder, patterns)
    return folder


def study(options, workers):
    out, small = options.output, options.small
    rig = rigs.reduced(options.seed, (64, 80) if small else (128, 192))
    whole = rig if small else rigs.preset(options.seed)
    many = workers.submit(measured, rig, out / "many", 16 if small else 640)
    few = workers.submit(measured, rig, out / "few", 8 if small else 64)
    errors = workers.submit(steps.step_errors, whole, out / "steps")
    many, few = many.result(), few.result()

    def fit(folder, source, **settings):
        settings |= {"epochs": 1} if small else {}
        return workers.submit(models.fitted, rig, source, out / folder, Fit(**settings))

    long = fit("cnnpropcnn", many, model="cnnpropcnn", epochs=options.long_epochs)
    quick = fit("physical", few)
    regimes = models.training_regimes(single_epochs=3, multi_epochs=1)
    fits = {
        (name, regime): fit(f"{name}-{regime}", many, model=name, **settings)
        for regime, settings in reversed(regimes.items())
        for name in models.NAMES
    }
    rows = [
        [label] + [f"{fits[name, r].result()[0][k]:.1f}" for r in regimes for k in _SCORES]
        for name, label in models.NAMES.items()
    ]
    picture, likeness = models.gradient_picture(
        rig, many, {label: out / f"{name}-multi" for name, label in models.NAMES.items()}
    )
    (out / "gradients.png").write_bytes(picture)
    heads = [f"{r}: {k.replace('_', ' ')}" for r in regimes for k in _SCORES]
    yield markdown(["", "Error"], errors.result().items())
    yield markdown(["", *heads, "gradient"], [[*row, f"{likeness[row[0]]:.3f}"] for row in rows])
    for name, (scores, seconds) in ("physical", quick.result()), ("cnnpropcnn", long.result()):
        yield f"The {name} of the next table: {scores} in {seconds:.0f} s on one thread.\n"

    ways = {
        "Uncalibrated": {},
        "The steps alone": {"calibration": few},
        "CNNpropCNN": {"calibration": out / "cnnpropcnn"},
        "`physical`": {"calibration": out / "physical"},
        "`citl`, ideal gradient": {"solver": "citl", "calibration": few},
        "`citl`, `physical` gradient": {"solver": "citl", "calibration": out / "physical"},
    }
    ways = {name: way | ({"iterations": 1} if small else {}) for name, way in ways.items()}
    unseen = scenes.unseen_scenes(options.data, rig.region)
    scores, picture = scenes.captured_scores(rig, few, ways, unseen)
    (out / "captured.png").write_bytes(picture)
    rows = []
    for name, results in scores.items():
        pairs = [(one.psnr_db[0], one.ssim[0]) for one in results]
        pairs.append([fmean(column) for column in zip(*pairs, strict=True)])
        rows.append([name, *(f"{psnr:.1f} ({ssim:.2f})" for psnr, ssim in pairs)])
    yield markdown(["", *unseen, "mean"], rows)
