import math

import pytest
import torch

from corpus.case import load_case
from corpus.errors import InputError
from corpus.printer import print_case
from corpus.program import Input, Program, Ref

BITS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def identity(tensor):
    return Program((Input("a", (tensor,)),), (), (Ref("a"),))


def reprinted(tensor, folder, data_name=None):
    printed = print_case(identity(tensor), data_name=data_name)
    if printed.data is not None:
        (folder / data_name).write_bytes(printed.data)
    (back,) = load_case(folder / "case.py", printed.source).bindings[0]
    assert (back.dtype, back.shape, back.stride()) == (tensor.dtype, tensor.shape, tensor.stride())
    as_bits = BITS[tensor.element_size()]
    assert torch.equal(back.view(as_bits), tensor.view(as_bits))
    assert max(map(len, printed.source.splitlines())) <= 100
    return printed


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_floats_come_back_bit_for_bit(dtype, tmp_path):
    info = torch.finfo(dtype)
    edges = [0.1, -0.0, math.inf, -math.inf, math.nan, info.max, info.min, info.tiny / 4]
    assert "[0.1, -0.0, torch.inf" in reprinted(torch.tensor(edges, dtype=dtype), tmp_path).source
    for each in edges:
        reprinted(torch.tensor([each] * 3, dtype=dtype), tmp_path)
    seeded = torch.Generator().manual_seed(0)
    noise = torch.randint(256, (4096,), dtype=torch.uint8, generator=seeded).view(dtype)
    reprinted(noise, tmp_path)  # NaNs with payloads
    reprinted(noise[noise.isfinite()], tmp_path)


GRID = torch.arange(120.0).sin()


@pytest.mark.parametrize(
    ("tensor", "text"),
    [
        (torch.zeros(2, 3), "torch.zeros(2, 3)"),
        (torch.ones(0, 3, dtype=torch.int8), "torch.zeros(0, 3, dtype=torch.int8)"),
        (torch.full((900,), 7), "torch.full((900,), 7)"),
        (torch.arange(600.0).reshape(2, 300), "torch.arange(600).float().reshape(2, 300)"),
        (torch.tensor([-(2**63), 2**63 - 1]), "[-9223372036854775808, 9223372036854775807]"),
        (torch.tensor(True), "torch.tensor(True)"),
        (GRID[:6].view(2, 3).t(), ".t()"),
        (GRID[:12].view(2, 6)[:, ::2], "[:, ::2]"),
        (GRID[:12].view(3, 4)[:, :3], "[:, :3]"),
        (GRID[:3].view(3, 1).expand(3, 5), ".expand(3, 5)"),
        (GRID.view(2, 3, 4, 5).contiguous(memory_format=torch.channels_last), "channels_last"),
        (GRID[:24].view(2, 3, 4).permute(2, 0, 1), ".permute(2, 0, 1)"),
        (GRID[:8].unfold(0, 3, 1), ".as_strided((6, 3), (1, 1))"),
        (torch.zeros(0, 3).t(), ".as_strided((3, 0), (1, 3))"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_tensors_are_spelled_as_people_make_them(tensor, text, tmp_path):
    assert text in reprinted(tensor, tmp_path).source


def test_only_large_irregular_tensors_go_to_the_data_file(tmp_path):
    assert reprinted(GRID[:9], tmp_path, "a.bin").data is None
    assert reprinted(torch.ones(9000), tmp_path, "a.bin").data is None
    printed = reprinted(GRID.bfloat16().view(10, 12).t(), tmp_path, 'it\'s "a".bin')
    assert len(printed.source.splitlines()) < 25
    assert len(printed.data) == 16 + 2 * 120


def test_a_script_refuses_a_data_file_of_another_format(tmp_path):
    printed = print_case(identity(GRID), data_name="a.bin")
    (tmp_path / "a.bin").write_bytes(b"?" + printed.data[1:])
    with pytest.raises(InputError, match="data file"):
        load_case(tmp_path / "case.py", printed.source)
