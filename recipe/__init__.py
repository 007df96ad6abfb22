"""The recipe of the ready-made pipeline. Run it from a checkout, as `python -m recipe`."""
