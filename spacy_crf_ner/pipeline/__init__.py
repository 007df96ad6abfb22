"""The spaCy components, and what passes between a Doc and the lattice."""
