"""The rules of a comparison: protocols, experiments, splits, metrics and decisions."""
