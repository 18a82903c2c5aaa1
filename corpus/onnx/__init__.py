"""ONNX models as programs: reading, running, writing and printing them.

`onnx` is an extra, so other packages import these modules where they use them. `recognise` alone
needs neither onnx nor torch.
"""
