"""From PyTorch and ONNX programs to the graph IR."""
