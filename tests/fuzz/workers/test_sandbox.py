import pytest

from fuzz.workers.sandbox import Sandbox

MIB = 1 << 20
_kept = []


def _keep_64_mib(enter):
    _kept.append(b"x" * (64 * MIB))


def _nothing(enter):
    pass


@pytest.mark.parametrize(
    ("memory", "caches", "jobs"), [(4096, 32, 3), (4096, 160, 5), (768, 4096, 4)]
)
def test_a_sandbox_is_replaced_once_it_outgrows_its_caches(memory, caches, jobs):
    sandbox = Sandbox(lambda: None)
    try:
        alive = []
        for work in [_nothing] * 5 + [_keep_64_mib] * jobs:
            sandbox.start(work)
            assert sandbox.wait(60, memory * MIB, caches=caches * MIB) is None
            alive.append(sandbox.is_alive)
    finally:
        sandbox.stop()
    assert alive == [True] * (4 + jobs) + [False]
