"""What the families' proofs that two settings give one fit have in common."""

import json
from collections.abc import Mapping
from typing import Any

from gbscratch.protocol.protocol import Setting


def differing(setting: Setting, other: Setting) -> set[str]:
    """The parameters that only one sets, or that are written differently: 1 is not 1.0."""

    def written(each: Setting) -> set[tuple[str, str]]:
        return {(name, json.dumps(value, sort_keys=True)) for name, value in each.items()}

    return {name for name, _ in written(setting) ^ written(other)}


def depth_caps_agree(setting: Setting, facts: Mapping[str, Any], other: Setting) -> bool:
    """Whether the deepest tree of a fit stopped short of both settings' `max_depth`.

    A tree that only touches a cap will not do: below it, leaves draw on the random numbers too.
    """
    caps = (setting.get("max_depth"), other.get("max_depth"))
    return all(cap is None or (isinstance(cap, int) and cap > facts["deepest"]) for cap in caps)
