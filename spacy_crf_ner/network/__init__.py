"""The network in torch, and its fast path on the CPU. It knows nothing of spaCy or Thinc."""
