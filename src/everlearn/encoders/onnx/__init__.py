"""The default encoders on a CPU, under ONNX Runtime."""
