"""Sample and class weights, rescaled into the range of the kernels' single precision."""

import numpy as np

_MAX_UNSCALED_WEIGHT = 1e10
_MIN_POSITIVE_WEIGHT = 1e-30  # after rescaling; a smaller one could round to 0 in float32


def rescale_weights(weights: np.ndarray | None) -> tuple[np.ndarray | None, float]:
    """Return `weights / scale` and `scale`, which is 1 unless the largest weight is extreme."""
    if weights is None:
        return None, 1.0
    max_weight = float(weights.max())
    is_in_range = 1 / _MAX_UNSCALED_WEIGHT <= max_weight <= _MAX_UNSCALED_WEIGHT
    scale = 1.0 if is_in_range or not max_weight else max_weight
    return np.maximum(weights / scale, _MIN_POSITIVE_WEIGHT * (weights > 0)), scale
