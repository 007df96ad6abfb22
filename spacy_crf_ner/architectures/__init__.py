"""The registered Thinc architectures: `Model[list[Doc], Scores]` around the torch module."""
