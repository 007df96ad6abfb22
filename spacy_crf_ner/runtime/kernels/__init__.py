"""The numeric routines of inference, once in NumPy and once in Numba."""
