"""What passes between Docs and the decoder: presets in, entities and confidence out."""
