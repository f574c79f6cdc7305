"""The training objectives of a regression. They are apart from the metrics, which key no fit."""

from typing import Literal

Objective = Literal["squared_error", "absolute_error", "absolute_percentage_error"]
