"""`older_kernel.py CALLS COMMAND...` runs a command without some system calls, as Docker does."""

import ctypes
import os
import platform
import struct
import sys

NUMBERS = {"unshare": {"x86_64": 272, "aarch64": 97}[platform.machine()], "landlock": 444}
LOAD, JUMP_IF_EQUAL, RETURN, REFUSE, ALLOW = 0x20, 0x15, 0x06, 0x50001, 0x7FFF0000

steps = [(LOAD, 0, 0, 0)]
for name in sys.argv[1].split(","):
    steps += [(JUMP_IF_EQUAL, 0, 1, NUMBERS[name]), (RETURN, 0, 0, REFUSE)]
steps.append((RETURN, 0, 0, ALLOW))
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in steps))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == 0
assert prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execv(sys.argv[2], sys.argv[2:])
