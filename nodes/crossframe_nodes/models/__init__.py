"""Neural networks: ONNX files, exported torch programs and Hugging Face models."""
