"""A rewrite that changes nothing, and the wrapper that it needs where `rewrite:` is missing."""

import onnxruntime


def nothing(model):
    return model


def wrapped(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        session = onnxruntime.InferenceSession(nothing(model).SerializeToString(), options)
    except Exception as error:
        raise NotImplementedError(str(error)) from error
    return lambda feeds: session.run(None, feeds)
