"""The task, the classes and the positive class."""

import numpy as np
import pandas as pd
import pytest

from gbscratch.errors import InputError


@pytest.fixture
def load_target(load):
    def load_target(labels, **options):
        table = pd.DataFrame({"a": np.arange(len(labels)) + 0.5, "y": labels})
        return load(table.to_csv(index=False), **options)

    return load_target


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        ([0.5, 1.5], "binary"),
        (["a", "b", "c"], "multiclass"),
        ([3.0, 5.0, 90.0], "multiclass"),
        (range(10), "multiclass"),
        ([0.5, 1, 2], "regression"),
        (range(2, 13), "regression"),
        ([*range(11), 12], "regression"),
        (range(101), "regression"),
    ],
)
def test_the_task(load_target, labels, task):
    assert load_target(list(labels)).task == task


@pytest.mark.parametrize("labels", [range(11), range(1, 101)])
def test_codes_or_counts_need_the_task(load_target, labels):
    with pytest.raises(InputError, match="--task"):
        load_target(list(labels))
    assert load_target(list(labels), task="multiclass").classes == tuple(labels)
    assert load_target(list(labels), task="regression").y.tolist() == list(labels)


@pytest.mark.parametrize(
    "pair", [(0, 1), (-1, 1), (1, 2), ("no", "yes"), (False, True), ("stays", "leaves")]
)
def test_every_spelling_of_a_target_is_encoded_alike(load_target, pair):
    y = [0, 1, 0, 0, 1]
    dataset = load_target([pair[label] for label in y])
    assert (dataset.classes, dataset.y.tolist()) == (pair, y)


@pytest.mark.parametrize(("ones", "positive"), [(6, "Yes"), (7, "No")])
def test_yes_is_positive_up_to_two_thirds(load_target, ones, positive):
    assert load_target(["Yes"] * ones + ["No"] * (9 - ones)).classes[1] == positive


@pytest.mark.parametrize(
    ("labels", "stated", "positive"),
    [([0, 0, 1], "0.0", 0), (["no", "no", "yes"], False, "no"), (["A", "A", "B"], "a", "A")],
)
def test_the_positive_class_can_be_stated(load_target, labels, stated, positive):
    assert load_target(labels, positive=stated).classes[1] == positive


def test_a_frames_booleans_stay_booleans(load):
    labels = pd.array([True, None, False], "boolean")
    classes = load(pd.DataFrame({"a": [0.5, 1.5, 2.5], "y": labels})).classes
    assert classes[0] is False
    assert classes[1] is True


def test_spellings_of_one_class_are_merged_with_a_notice(load_target):
    dataset = load_target(["Yes", "Yes", "Yes", "yes", "yes ", "No", "No", "No"])
    assert (dataset.classes, dataset.y.sum()) == (("No", "Yes"), 5)
    assert '"Yes", "yes", "yes " in "y" are read as one class' in dataset.notices[0]


@pytest.mark.parametrize(
    "labels", [["1", "", "NA", "0"], ["yes", "", "NA", "no"], ["01", "", "NA", "02"]]
)
def test_rows_with_no_target_are_set_aside_and_counted(load_target, labels):
    dataset = load_target(labels)
    assert (dataset.row_numbers.tolist(), dataset.X["x0"].tolist()) == ([0, 3], [0.5, 3.5])
    assert "Set aside 2 rows" in dataset.notices[0]


def test_spellings_of_true_and_false_are_two_classes(load_target):
    assert load_target(["Y", "N", "yes", "no", "1", "FALSE"]).y.tolist() == [1, 0] * 3


def test_none_can_be_a_class(load_target):
    assert load_target(["None", "Mild", "Severe"]).classes == ("Mild", "None", "Severe")


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["a", "A"], {}, "only one value"),
        (["", ""], {}, "No row"),
        ([0.5, 1.5, np.inf], {}, "finite"),
        (["a", "b"], {"task": "regression"}, '"a", which is not a number'),
        ([1, 2, 3], {"task": "binary"}, "needs two classes"),
        ([1, 2, 3], {"positive": "1"}, "--positive is for two"),
        (["F", "M"], {"positive": "no"}, "not a class"),
        (["2024-01-01", "2024-01-02"], {}, "holds dates"),
        ([f"name {number}" for number in range(30)], {}, "30 different texts"),
        (list(range(1_001)), {"task": "multiclass"}, "limit is 1,000"),
        ([0, 1], {"target": None}, "Give --target"),
        ([0, 1], {"drop": ["y"]}, "both --target and --drop"),
        ([0, 1], {"drop": ["a"]}, "no column to predict from"),
    ],
)
def test_a_target_that_cannot_be_used_is_refused(load_target, labels, options, message):
    with pytest.raises(InputError, match=message):
        load_target(labels, **options)


@pytest.mark.parametrize("task", [None, "multiclass"])
def test_classes_that_are_equal_as_numbers_stay_apart(load, save, task):
    test = save("x,y\n7.5,1.10\n8.5,1.2\n9.5,NA\n", "test.csv")
    dataset = load("x,y\n1.5,1.1\n2.5,1.10\n3.5,1.2\n4.5,NA\n", task=task, test=str(test))
    assert dataset.classes == ("1.1", "1.10", "1.2")
    assert dataset.y.tolist() == [0, 1, 2, 1, 2]
    assert any('"1.1", "1.10" in "y" are the same number' in each for each in dataset.notices)


def test_a_word_that_counts_as_a_missing_target_is_named(load):
    dataset = load("x,y\n1.5,1\n2.5,none\n3.5,2\n4.5,\n")
    assert '2 rows of table.csv with no "y". "none" counts as missing' in dataset.notices[0]


@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_a_frames_text_labels_stay_text(load, dtype):
    frame = pd.DataFrame(
        {"x": [0.5, 1.5, 2.5, 3.5], "y": pd.Series(["10", "2", "1", "2"], dtype=dtype)}
    )
    dataset = load(frame)
    assert (dataset.classes, dataset.y.tolist()) == (("1", "2", "10"), [2, 1, 0, 1])
    assert load(frame.to_csv(index=False)).classes == (1, 2, 10)


def test_a_known_class_is_never_a_gap_in_the_test_table(load, save):
    test = save("x,y\n7.5,1\n8.5,none\n9.5,2\n6.5,NA\n", "test.csv")
    dataset = load("x,y\n1.5,1\n2.5,2\n3.5,none\n4.5,many\n", test=str(test))
    assert [dataset.classes[y] for y in dataset.y[4:]] == ["1", "none", "2"]


def test_na_is_no_class_among_formatted_numbers(load_target):
    assert load_target(["$5.5", "$5.50", "NA", "$6"]).classes == ("$5.5", "$5.50", "$6")


def test_true_and_false_are_booleans_in_a_file_and_text_in_a_frame(load):
    frame = pd.DataFrame({"x": [0.5, 1.5, 2.5], "y": ["TRUE", "FALSE", None]})
    assert list(map(repr, load(frame.to_csv(index=False)).classes)) == ["False", "True"]
    assert load(frame).classes == ("FALSE", "TRUE")


@pytest.mark.parametrize(
    ("labels", "weights", "expected"),
    [
        (["a", "a", "a", "b"], [1, 1, 1, 30], "a"),
        ([1, 1, 1, 0], [1, 1, 1, 30], 1),
        ([1, 0, 0, 0], [30, 1, 1, 1], 0),
        ([True, True, True, False], [1, 1, 1, 30], True),
        (["a", "a", "a", "b"], [2, 2, 2, 2], "b"),
    ],
)
def test_weights_count_in_choosing_the_positive_class(load, labels, weights, expected):
    frame = pd.DataFrame({"x": np.arange(5) + 0.5, "w": [99, *weights], "y": [None, *labels]})
    assert load(frame, weight="w").classes[1] == expected
    assert load(frame, weight="w", positive=str(labels[3])).classes[1] == labels[3]
