"""The pretend GPU catches each kind of mistake. Run it with the plugin."""

import pytest
import torch

from tests.support.pretend_gpu import streams


def ones():
    return torch.ones(4, device="cuda")


def recorded(work):
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        work()
    return graph.replay


@pytest.mark.parametrize(
    ("mistake", "complaint"),
    [
        (lambda: ones() + torch.ones(4), "both the GPU and the host"),
        (lambda: torch.ones(4)[ones().long()], "both the GPU and the host"),
        (lambda: ones().numpy(), "numpy"),
        (lambda: recorded(lambda: float(ones().sum())), "cannot record"),
        (lambda: recorded(lambda: torch.tensor([1], device="cuda")), "cannot record"),
        (lambda: recorded(ones().zero_)(), "has been freed"),
    ],
)
def test_errors(mistake, complaint):
    with pytest.raises((RuntimeError, AssertionError), match=complaint):
        mistake()


def test_a_graph_works_only_when_it_is_replayed():
    replay = recorded((total := ones()).neg_)
    assert total.sum() == 4
    replay()
    assert total.sum() == -4


@pytest.mark.parametrize(("waits", "complaint"), [(False, "does not wait"), (True, "is freed")])
def test_races(waits, complaint):
    values, side = ones(), torch.cuda.Stream()
    if waits:
        side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        values.sum()
    del values
    assert complaint in streams.races[0]
    streams.races.clear()
