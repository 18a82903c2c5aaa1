"""TVM's RPC server on a free port of 127.0.0.1, which it prints. It runs under the emulator.

Each session is a fork. So several jobs are served at once, and a session that dies or hangs takes
no other with it, as it would in `tvm.exec.rpc_server`.
"""

from __future__ import annotations

import logging
import os
import select
import socket
import socketserver
import struct
import tempfile
import threading

from tvm.rpc import _ffi_api, base, server
from tvm.support import utils


def _end_with_the_client(connection: socket.socket) -> None:
    poll = select.poll()
    poll.register(connection, select.POLLRDHUP)
    poll.poll()
    os._exit(0)


class Session(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        connection, key = self.request, b"server:"
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        magic, length = struct.unpack("<ii", base.recvall(connection, 8))
        if magic != base.RPC_MAGIC:
            return
        base.recvall(connection, length)
        connection.sendall(struct.pack("<ii", base.RPC_CODE_SUCCESS, len(key)) + key)
        with tempfile.TemporaryDirectory() as folder:
            if (pid := os.fork()) == 0:
                try:
                    threading.Thread(target=_end_with_the_client, args=(connection,)).start()
                    server._server_env(None, utils.tempdir(os.path.join(folder, "work")))
                    _ffi_api.ServerLoop(connection.fileno())
                finally:
                    os._exit(0)
            os.waitpid(pid, 0)


if __name__ == "__main__":
    server.logger.setLevel(logging.WARNING)
    with socketserver.ForkingTCPServer(("127.0.0.1", 0), Session) as listener:
        print(listener.server_address[1], flush=True)
        listener.serve_forever()
