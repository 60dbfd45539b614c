"""From a fitted estimator, or a foreign ONNX file, to a model file that the worker can load."""
