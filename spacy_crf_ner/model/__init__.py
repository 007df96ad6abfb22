"""The registered Thinc architectures, and the one place that touches `PyTorchWrapper`."""
