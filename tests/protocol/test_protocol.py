import pytest

from gbscratch.errors import InputError
from gbscratch.protocol.protocol import load_protocol, shipped_protocols


def write(folder, name, text):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text)
    return str(folder / name)


def test_the_shipped_protocols_differ_from_standard_only_as_documented():
    names = ("standard", "reference", "quick", "untuned", "thorough")
    standard, reference, quick, untuned, thorough = (
        load_protocol(name).model_dump(exclude={"name"}) for name in names
    )
    stopping = standard["early_stopping"] | {"patience": 10, "keep": "engine"}
    assert reference == standard | {"early_stopping": stopping}
    assert quick == standard | {"search": "start"}
    assert untuned == standard | {"search": "untuned"}
    assert thorough["splits"] == standard["splits"] | {"repeats": 3}
    assert (thorough["search"], thorough["tpe"]["trials"]) == ("tpe", 40)
    assert set(shipped_protocols()) == set(names)


def test_extending_merges_starts_replaces_grids_and_follows_relative_paths(tmp_path):
    write(
        tmp_path,
        "base/team.toml",
        'extends = "standard"\n[boosters]\nstart.max_depth = 2\n[family.net]\nfile = "net.py"',
    )
    mine = 'extends = "base/team.toml"\n[boosters]\nsearch = { max_depth = [2, 8] }'
    protocol = load_protocol(write(tmp_path, "mine.toml", mine))
    assert protocol.name == "mine"
    assert protocol.boosters.start == {"learning_rate": 0.05, "max_depth": 2}
    assert protocol.boosters.search == {"max_depth": [2, 8]}
    assert protocol.family["net"].file == str(tmp_path / "base/net.py")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('extends = "standard"\n[splits]\nfold = 3', r'key "splits.fold".*Did you mean "folds"'),
        ('extends = "standard"\n[family.svm]\nserch = {}', 'Did you mean "search"'),
        ('extends = "standard"\n[splits]\nfolds = 1', r'key "splits.folds": 1 will not do'),
        ('extends = "standard"\nboosters.search.max_depth = [3, 3]', "each value once"),
        ('extends = "standard"\nboosters.search.max_depth = 3', "valid list"),
        ('extends = "thorough"\nboosters.space.a = {low = 2, high = 1}', "low that is under high"),
        ('extends = "thorough"\nboosters.space.a = {low = 0, high = 1, log = true}', "above 0"),
        ('extends = "thorough"\nboosters.space.a = {low = 0, hihg = 1}', 'no "hihg"'),
        ('extends = "thorough"\nboosters.space.a = 3', r'"boosters.space.a".*valid list'),
        ('extends = "standart"', r'key "extends".*Did you mean "standard"'),
        ('extend = "standard"', 'Did you mean "extends"'),
        ('extends = "p.toml"', "extending itself"),
        ("seed = 1", r'is missing.*extends = "standard"'),
        ("seed = ", "not valid TOML"),
    ],
)
def test_a_bad_protocol_names_its_file_and_the_fault(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"p\.toml.*{message}"):
        load_protocol(write(tmp_path, "p.toml", text))


def test_a_missing_file_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*absent\.toml"):
        load_protocol(str(tmp_path / "absent.toml"))
