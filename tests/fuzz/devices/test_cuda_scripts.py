"""What a sent script may do on a GPU, and its recorder must bear."""

from unittest.mock import Mock

import torch

from fuzz.scripts.recorder import Recorder, RunOptions
from fuzz.scripts.script import Script

OVERWRITTEN = (
    "Error: accessing tensor output of CUDAGraphs that has been overwritten by a later run"
)


def recorder():
    return Recorder("script.py", RunOptions(is_twin=False), lambda stage: None)


def test_what_a_graph_has_overwritten_is_not_read():
    last, other, watcher = torch.ones(2), torch.ones(2), recorder()

    def replay():
        last.data_ptr = last.untyped_storage = last.detach = Mock(
            side_effect=RuntimeError(OVERWRITTEN)
        )
        return other.add_(1) * 2

    watcher.call("f", "inductor", replay, lambda: [("input 0", last), ("input 1", other)])
    (event,) = watcher.record.events
    assert {name.label for name in event.overwritten} == {"input 0"}
    kept = (event.seen[name] for name in sorted(event.changed - event.overwritten))
    assert [each.tolist() for each in kept if torch.is_tensor(each)] == [[2, 2], [4, 4]]


def test_a_capture_is_not_disturbed(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: True)
    for name in ("synchronize", "get_rng_state"):
        monkeypatch.setattr(torch.cuda, name, Mock(side_effect=RuntimeError("stream is capturing")))
    watcher = recorder()
    assert watcher.call("f", "inductor", lambda: 7) == 7
    assert not watcher.record.events and "captured" in watcher.record.unchecked


def test_a_script_chooses_cudas_settings_but_not_its_card():
    text = "import os\nos.environ.update(CUDA_LAUNCH_BLOCKING='1', CUDA_VISIBLE_DEVICES='7')"
    assert Script(text, "script.py").environment == {"CUDA_LAUNCH_BLOCKING": "1"}
