"""Results: what the fits of a run say. Nothing here trains a model or writes a file."""
