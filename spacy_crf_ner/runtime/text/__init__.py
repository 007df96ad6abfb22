"""From text to the network's packed batch: tokens, markup, casing and word features."""
