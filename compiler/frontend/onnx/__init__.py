"""The ONNX importer. It needs the `onnx` extra, and is loaded only when a model is compiled."""
