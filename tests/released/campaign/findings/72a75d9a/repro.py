"""faulty:build: exp gives 1.0186856, expected 0.018685639"""

from pathlib import Path

import torch


def load(start, size, dtype):
    with open(Path(__file__).with_name("repro.data"), "rb") as file:
        assert file.read(16) == b"opsift tensors 1", "not this script's data file"
        file.seek(start)
        return torch.frombuffer(bytearray(file.read(size)), dtype=dtype)


class Model(torch.nn.Module):
    def forward(self, x):
        return x.exp()


def get_inputs():
    return [load(16, 488, torch.float32)]


if __name__ == "__main__":
    # target: faulty:build
    import sys

    torch.set_grad_enabled(False)
    model = Model().eval()
    sys.path.append("/srv/demo")
    from faulty import build
    compiled = build(model, tuple(get_inputs()), None)
    expected = model(*get_inputs())
    actual = compiled(*get_inputs())
    torch.testing.assert_close(actual, expected, rtol=0, atol=0.00021, equal_nan=True)
