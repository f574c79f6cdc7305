import pytest

from gbscratch.errors import InputError
from gbscratch.protocol.experiment import load_experiment, make_experiment

TEXT = """
protocol = "rules.toml"
families = ["svm", "mine.py"]
metric = "accuracy"
[data]
source = "train.csv"
test = "https://example.invalid/test.csv"
target = "y"
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "trial.toml").write_text(TEXT)
    return tmp_path / "trial.toml"


def test_paths_are_relative_to_the_file_and_urls_are_left_alone(file):
    experiment = load_experiment(file)
    assert experiment.name == "trial"
    assert experiment.protocol == str(file.parent / "rules.toml")
    assert experiment.families == ("svm", str(file.parent / "mine.py"))
    assert experiment.data.source == str(file.parent / "train.csv")
    assert experiment.data.test == "https://example.invalid/test.csv"


def test_options_overrule_the_file_and_none_does_not(file):
    experiment = make_experiment(
        load_experiment(file), protocol="quick", target="z", metric=None, seed=0
    )
    assert (experiment.metric, experiment.data.target) == ("accuracy", "z")
    assert experiment.data.source == str(file.parent / "train.csv")
    assert experiment.load_protocol().seed == 0


def test_a_message_blames_the_file_only_for_what_came_from_it(file):
    experiment = make_experiment(load_experiment(file), families=["forest"])
    assert "trial.toml" in experiment.where("metric")
    assert "trial.toml" not in experiment.where("families")


def test_a_misspelt_key_or_option_gets_the_right_spelling(file):
    file.write_text(TEXT.replace("target", "traget"))
    with pytest.raises(InputError, match=r'trial\.toml, key "data\.traget".*"target"'):
        load_experiment(file)
    with pytest.raises(InputError, match=r'Option "wieght".*"weight"'):
        make_experiment(wieght="w")


SUITE = """
metric = "accuracy"
data = { target = "y" }
datasets = [{ source = "a.csv" }, { source = "a.csv", name = "b", target = "z", metric = "mae" }]
"""


def test_a_suites_tables_inherit_from_it_and_options_overrule_both(file):
    file.write_text(SUITE)
    members = make_experiment(load_experiment(file)).members()
    assert [(each.name, each.data.target, each.metric) for each in members] == [
        ("a", "y", "accuracy"),
        ("b", "z", "mae"),
    ]
    assert members[1].data.source == str(file.parent / "a.csv") and not members[1].datasets
    members = make_experiment(load_experiment(file), metric="f1", margin=0.2, name="n").members()
    assert [(each.name, each.metric, each.margin) for each in members] == [
        ("a", "f1", 0.2),
        ("b", "f1", 0.2),
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"b"', '"A"', '2 tables are named "a"'),
        ('{ source = "a.csv" }', "{}", "has no `source`"),
        ("name", "nmae", r'"datasets\.1\.nmae".*"name"'),
        ('metric = "mae"', "margin = -1", r'"datasets\.1\.margin": -1 will not do'),
        ('{ source = "a.csv" }', '"https://me:pw@host.invalid/a"', "'https://host.invalid/a'"),
    ],
)
def test_a_faulty_suite_is_refused(file, old, new, message):
    file.write_text(SUITE.replace(old, new))
    with pytest.raises(InputError, match=message):
        load_experiment(file).members()


@pytest.mark.parametrize("options", [{}, {"protocol": "quick", "target": "y"}])
@pytest.mark.parametrize(
    ("key", "inherited_value", "reset_value", "expected"),
    [
        ("drop", '["a"]', "[]", ()),
        ("keep", '["a"]', "[]", ()),
        ("categorical", '["a"]', "[]", ()),
        ("keep_duplicates", "true", "false", False),
        ("group", '"a"', '""', None),
        ("test", '"test.csv"', '""', None),
        ("task", '"binary"', '""', None),
        ("skip_rows", "2", '""', None),
    ],
)
def test_a_suite_member_resets_an_inherited_option(
    file, options, key, inherited_value, reset_value, expected
):
    file.write_text(
        f"data.{key} = {inherited_value}\n"
        f'datasets = [{{ source = "a.csv" }}, {{ source = "b.csv", {key} = {reset_value} }}]'
    )
    experiment = make_experiment(load_experiment(file), **options)
    inheriting, resetting = (getattr(member.data, key) for member in experiment.members())
    assert inheriting == getattr(experiment.data, key) != expected
    assert resetting == expected


def test_a_suite_member_resets_the_metric_unless_an_option_sets_it(file):
    file.write_text(SUITE.replace('"mae"', '""'))
    for metric, expected in [(None, ["accuracy", None]), ("f1", ["f1", "f1"])]:
        members = make_experiment(load_experiment(file), metric=metric).members()
        assert [member.metric for member in members] == expected
