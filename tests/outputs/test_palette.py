from types import SimpleNamespace

from gbscratch.families.registry import BUILT_IN
from gbscratch.outputs.palette import LOOKS, looks_of


def test_built_in_families_differ_by_colour_alone_and_by_marker_alone():
    colours, markers = zip(*(LOOKS[name] for name in BUILT_IN), strict=True)
    assert len(set(colours)) == len(set(markers)) == len(BUILT_IN)


def test_twenty_plug_ins_all_differ_whatever_their_order():
    names = [f"mine_{number}" for number in range(20)]
    one, other = (
        looks_of(SimpleNamespace(leaderboard={"family": n})) for n in (names, names[::-1])
    )
    assert one == other and len(set(one.values())) == 20 + len(LOOKS)
