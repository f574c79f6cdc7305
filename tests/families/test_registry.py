import pytest

from gbscratch.errors import InputError
from gbscratch.families.registry import family_in_file, family_named, list_families

PLUG_IN = '''
from gbscratch.families.forest import Forest

class Grove(Forest):
    """A few trees."""
'''


def test_an_installed_plug_in_is_found_and_a_broken_one_hides_no_other(tmp_path, monkeypatch):
    (tmp_path / "grove_plugin.py").write_text(PLUG_IN)
    (about := tmp_path / "grove-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Name: grove\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text(
        "[gbscratch.families]\ngrove = grove_plugin:Grove\nbroken = grove_plugin:Absent\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert family_named("grove").__name__ == "Grove"
    listed = list_families().set_index("name")
    assert listed.loc["grove", "description"] == "A few trees."
    assert "fails to load" in listed.loc["broken", "description"]
    assert listed["default"].sum() == 8


def test_a_file_gives_the_family_that_it_defines_and_not_one_that_it_imports(tmp_path):
    (tmp_path / "grove.py").write_text(PLUG_IN)
    assert family_in_file(tmp_path / "grove.py").__name__ == "Grove"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1", "defines 0 subclasses"),
        (PLUG_IN + "class Other(Forest): pass", "defines 2 subclasses"),
        ("import not_installed", "imports not_installed.*PYTHONPATH"),
        ("1 / 0", "fails to run.*ZeroDivisionError"),
        ("from gbscratch.families.base import Family\nclass A(Family): pass", "no fit method"),
    ],
)
def test_a_bad_file_is_an_input_error(tmp_path, source, message):
    (tmp_path / "bad.py").write_text(source)
    with pytest.raises(InputError, match=message):
        family_in_file(tmp_path / "bad.py")
