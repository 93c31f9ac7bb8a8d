"""Your own optimisation through `propagate`: a phase that brings all the light to one spot."""

import torch

import phaseloop

phase = torch.zeros(128, 192, requires_grad=True)
optimiser = torch.optim.Adam([phase], lr=0.3)
for _ in range(30):
    field = phaseloop.propagate(torch.exp(1j * phase), 6.4e-6, 520e-9, 0.03)
    spot = field[64, 96].abs() ** 2
    optimiser.zero_grad()
    (-spot.log()).backward()
    optimiser.step()
print(f"The spot is {spot.item():.0f} times as bright as the beam.")
