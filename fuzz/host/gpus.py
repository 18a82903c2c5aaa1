"""Which processes see this machine's GPUs. None of this imports torch.

Once a process has called CUDA's driver, if only to ask whether there is a GPU, its forks cannot use
CUDA. Importing TVM asks, and so does each compile of Dynamo's. So a worker either sees no GPU, or
is *a GPU's worker*, which leaves the driver to its sandboxes.
"""

from __future__ import annotations

import os

_VISIBLE = "CUDA_VISIBLE_DEVICES"
_HIDDEN = "OPSIFT_HIDDEN_GPUS"  # what the user had made visible
_ALL = "all"


def hide() -> None:
    """From this process and all that it starts. It must come before torch is imported."""
    os.environ.setdefault(_HIDDEN, os.environ.get(_VISIBLE, _ALL))
    os.environ[_VISIBLE] = ""


def users_environment() -> dict[str, str]:
    """This process's variables, with the GPUs as the user had them."""
    found = dict(os.environ)
    if (given := found.pop(_HIDDEN, None)) == _ALL:
        del found[_VISIBLE]
    elif given is not None:
        found[_VISIBLE] = given
    return found
