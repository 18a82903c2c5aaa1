from corpus.printer import print_case, to_case
from corpus.program import Dialect, schema

ATEN = Dialect("aten", schema.registered, to_case, print_case, ".data", lambda _: "eager PyTorch")
