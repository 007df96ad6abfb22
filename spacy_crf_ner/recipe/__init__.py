"""The default training recipe: the config that `init` writes, and how it adapts to the data."""
