"""The trainable modules, in torch. `runtime/network.py` computes the same from their weights."""
