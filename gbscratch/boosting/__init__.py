"""A histogram gradient booster in NumPy and Numba. `docs/booster-design.md` is its map."""
