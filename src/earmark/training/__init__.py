"""Training. It needs PyTorch, and nothing that extracts a voice imports it."""
