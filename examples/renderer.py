"""A renderer that hands its tensors to the live loop, from a thread of its own."""

import threading
import time

import torch

import phaseloop

rig = phaseloop.load_rig("small")
device = "cuda" if torch.cuda.is_available() else "cpu"
feed = phaseloop.Feed()


def render() -> None:
    picture = torch.empty(*rig.region, 3, device=device)
    diopters = torch.empty(rig.region, device=device)
    try:
        for frame in range(40):
            square = slice(80, 150), slice(8 * frame, 8 * frame + 70)
            picture.fill_(0.3)[square] = 0.9
            diopters.zero_()[square] = 2.0
            if not feed.submit(phaseloop.Scene.of(picture, diopters, "diopter")):
                break
            time.sleep(1 / 30)
    finally:
        feed.close()


threading.Thread(target=render).start()
# On a table: `with phaseloop.Slm(rig) as slm:`, and pass slm as the third argument.
telemetry = phaseloop.play(feed, rig)
print(f"{telemetry.frames} frames shown, {telemetry.dropped} dropped")
