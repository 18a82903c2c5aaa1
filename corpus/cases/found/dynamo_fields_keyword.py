"""dynamo:eager 2.16.0: dataclasses.fields(class_or_instance=1) in a try crashes: TypeError: _dataclasses_fields_lambda() got an unexpected keyword argument 'class_or_instance'

Project: torch.compile
Kind: bug
Blame: _dataclasses_fields_lambda
Cause: The stand-in for `dataclasses.fields` does not take its argument as a keyword
Seen: 2.16.0
"""

import dataclasses
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])

    @compile
    def f(x):
        try:
            v1 = dataclasses.fields(class_or_instance=1)
        except TypeError:
            pass
        return x + 1
    y = f(x)
    yield ()


if __name__ == "__main__":
    # target: dynamo:eager
    compile = torch.compile(backend="eager")
    list(run(compile))
