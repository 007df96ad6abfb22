"""A pretrained transformer as a frozen feature extractor: it is run once, and never trained."""
