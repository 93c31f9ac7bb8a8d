"""One hologram from arrays: a bright disc that floats before a grey wall."""

import numpy as np

import phaseloop

rig = phaseloop.load_rig("small")
y, x = np.ogrid[-116:116, -208:208]
disc = np.hypot(y, x) < 70
picture = np.where(disc, 230, 90).astype(np.uint8)
metres = np.where(disc, 0.5, 10.0)

hologram = phaseloop.solve(phaseloop.Scene.of(picture, metres, "m"), rig)
print(hologram.levels.shape, "simulated PSNR:", hologram.score.psnr_db)
