"""A linear-chain CRF over packed batches. It knows nothing of spaCy or Thinc."""
