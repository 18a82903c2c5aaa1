"""`tvm,rpc=` against a real RPC server, behind a relay that can drop the connection."""

import socket
import threading
from contextlib import suppress

import pytest
import torch

import fuzz
from corpus.errors import InputError
from fuzz.targets import tvm_remote

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def server():
    from tvm import rpc

    started = rpc.Server("127.0.0.1", port=9300, port_end=9399)
    yield started
    started.terminate()


class Relay:
    """Cuts the first `drops` connections that announce a packet of more than `limit` bytes.

    The cut comes before the packet, because TVM's server does not survive half of one.
    """

    def __init__(self, port, limit, drops):
        self.port, self.limit, self.drops = port, limit, drops
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.target = f"tvm,rpc=127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                near, far = (
                    self.listener.accept()[0],
                    socket.create_connection(("127.0.0.1", self.port)),
                )
                for pair in ((near, far), (far, near)):
                    threading.Thread(target=self.pump, args=pair, daemon=True).start()

    def pump(self, source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if self.limit < int.from_bytes(data[:8], "little") < 1 << 32 and self.drops:
                    self.drops -= 1
                    break
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
        source.close()


@pytest.mark.parametrize(("drops", "verdict"), [(0, "ok"), (1, "ok"), (100, "crash")])
@pytest.mark.slow
def test_a_drop_is_retried_and_one_that_repeats_is_a_finding(server, cli, tmp_path, drops, verdict):
    (tmp_path / "case.py").write_text(
        "import torch\n"
        "class Model(torch.nn.Module):\n"
        "    def forward(self, x): return x.sum()\n"
        "def get_inputs(): return [torch.ones(1 << 20)]\n"
    )
    relay = Relay(server.port, 1 << 20, drops)
    with relay.listener:
        line = cli("check", "case.py", "--target", relay.target, "--json").json
    assert line["verdict"] == verdict, line["detail"]
    assert relay.drops == max(0, drops - 3)


def test_a_bad_address_is_no_finding(program_of):
    with pytest.raises(InputError, match="rpc=HOST:PORT"):
        fuzz.check(program_of(torch.neg, torch.ones(2)), "tvm,rpc=nowhere")


def test_a_server_that_never_answers_is_no_finding(program_of, monkeypatch):
    monkeypatch.setattr(tvm_remote, "_SEAT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as deaf, pytest.raises(InputError, match="restart"):
        fuzz.check(
            program_of(torch.neg, torch.ones(2)), f"tvm,rpc=127.0.0.1:{deaf.getsockname()[1]}"
        )
