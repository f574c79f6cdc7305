import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.svm import SVC

from gbscratch.families import svm
from gbscratch.families.svm import SVM
from gbscratch.protocol.decision import Decision
from gbscratch.protocol.judge import fit_calibration
from gbscratch.runner.fit import execute


@pytest.mark.parametrize("task", ["binary", "multiclass"])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("is_large", [False, True])
def test_calibration_leaves_every_variants_own_labels(
    final_model, mixed_table, monkeypatch, task, kernel, is_large
):
    for limit in ("MOST_ROWS_LINEAR", "MOST_ROWS_KERNEL", "MOST_COMPONENTS") * is_large:
        monkeypatch.setattr(svm, limit, 50)
    plan, model = final_model("svm", mixed_table(task), {"kernel": kernel, "C": 0.3})
    rows = plan.splits.final.held_out
    X, y = model.adapter.encoder.encode(plan.dataset.X.iloc[rows]), plan.dataset.y[rows]
    raw = model.adapter.predict_encoded(model.family, model.estimator, X)
    calibration = fit_calibration(y[::2], raw.scores[::2], np.ones(len(y[::2])))
    decided = Decision(calibration=calibration).apply(raw)
    np.testing.assert_array_equal(decided.labels, model.estimator.predict(X))
    assert log_loss(y[1::2], decided.probabilities[1::2]) < 0.75 * np.log(y.max() + 1)


def test_a_tied_vote_goes_the_way_that_libsvm_sends_it(final_model, mixed_table):
    frame = mixed_table("binary").assign(y=np.random.default_rng(1).choice(list("abcdef"), 300))
    _, model = final_model("svm", frame)
    X = np.random.default_rng(2).normal(size=(500, len(model.column_sources)))
    made = model.family.predict(model.estimator, X)
    np.testing.assert_array_equal(made.labels, model.estimator.predict(X))
    assert (made.labels != made.scores.argmax(axis=1)).any()


def test_many_classes_calibrate_better_than_by_scikit_learns_five_further_fits(final_fit):
    frame = load_digits(as_frame=True).frame.rename(columns={"target": "y"})[:900]
    plan, fit = final_fit("svm", frame, task="multiclass")
    [entrant], split, y = plan.entrants, plan.splits.final, plan.dataset.y
    requests = [plan.request(entrant, entrant.start, fold) for fold in plan.splits.folds]
    out_of_fold = [execute(plan.dataset, request).predictions for request in requests]
    ours = plan.judge(entrant).learn(out_of_fold).apply(fit.predictions).probabilities
    X = fit.adapter.encoder.encode(plan.dataset.X)
    plain = CalibratedClassifierCV(SVC(), ensemble=False).fit(X[split.train], y[split.train])
    theirs = plain.predict_proba(X[split.held_out])
    assert log_loss(y[split.held_out], ours) < log_loss(y[split.held_out], theirs)


def test_a_linear_machine_leaves_libsvm_where_a_high_c_would_stall_it():
    def variants(task, rows):
        return [SVM(task, rows).variant({"kernel": "linear", "C": C}) for C in (1, 10, 100)]

    assert variants("binary", 569) == [None, None, "liblinear"]
    assert variants("regression", 1460) == [None, svm.CAPPED_DUAL, svm.CAPPED_DUAL]


def test_the_capped_solver_finds_what_libsvm_does(final_fit, mixed_table, monkeypatch):
    frame, setting = mixed_table("regression"), {"kernel": "linear", "C": 10}
    frame.loc[::25, "y"] += 30  # which would drag a squared loss away
    _, capped = final_fit("svm", frame, setting)
    monkeypatch.setattr(svm, "MOST_ROWS_TIMES_C_FOR_NUMBERS", np.inf)
    _, exact = final_fit("svm", frame, setting)
    assert capped.native_params["estimator"] == "sklearn.svm:LinearSVR" and not capped.warned
    np.testing.assert_allclose(capped.predictions.labels, exact.predictions.labels, atol=0.1)
