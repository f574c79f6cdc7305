import numpy as np
import pytest
from scipy import optimize, special
from sklearn import metrics

from gbscratch.boosting import losses
from gbscratch.boosting.compiling import kernel
from gbscratch.boosting.derivatives import derive
from gbscratch.boosting.estimators import GBScratchClassifier, GBScratchRegressor
from gbscratch.boosting.losses import Sample

RANDOM = np.random.default_rng(0)
AMOUNTS, WEIGHTS = RANDOM.gamma(2, 2, 200), RANDOM.uniform(0.5, 2, 200).astype(np.float32)
LABELS = RANDOM.integers(0, 3, 200).astype(float)


def tweedie(power):
    a, b = 1 - power, 2 - power
    return lambda y, s: np.exp(b * s[0]) / b - y * np.exp(a * s[0]) / a


def pinball(level):
    return lambda y, s: np.maximum(level * (y - s[0]), (level - 1) * (y - s[0]))


# The loss, its targets, its formula, and its hessian over the formula's (None where there is none).
CASES = {
    "squared": (losses.SquaredError(), AMOUNTS, lambda y, s: (y - s[0]) ** 2 / 2, 1),
    "absolute": (losses.AbsoluteError(), AMOUNTS, pinball(0.5), None),
    "quantile": (losses.Quantile(0.8), AMOUNTS, pinball(0.8), None),
    "huber": (losses.Huber(1.5, None), AMOUNTS, lambda y, s: special.huber(1.5, y - s[0]), None),
    "poisson": (losses.Tweedie(1), AMOUNTS, lambda y, s: np.exp(s[0]) - y * s[0], 1),
    "gamma": (losses.Tweedie(2), AMOUNTS, lambda y, s: s[0] + y * np.exp(-s[0]), 1),
    "tweedie": (losses.Tweedie(1.4), AMOUNTS, tweedie(1.4), 1),
    "binary": (losses.LogLoss(2), LABELS % 2, lambda y, s: np.logaddexp(0, s[0]) - y * s[0], 1),
    "softmax": (
        losses.LogLoss(3),
        LABELS,
        lambda y, s: special.logsumexp(s, axis=0) - np.choose(y.astype(int), s),
        3 / 2,
    ),
}


@kernel
def derive_all(objective, y, weights, scores, work, out):
    derive(objective, y, weights, scores, slice(0, len(y)), work, out)


@pytest.mark.parametrize("name", CASES)
def test_derivatives_equal_numerical_ones(name):
    loss, y, formula, factor = CASES[name]
    scores = np.random.default_rng(1).normal(1, 1.5, (loss.n_outputs, len(y)))
    out = np.zeros((loss.n_outputs, 2 * len(y)), np.float32)
    derive_all(loss.objective, y, WEIGHTS, scores, np.zeros((loss.n_outputs + 2, len(y))), out)
    for k, nudge in enumerate(np.eye(loss.n_outputs)[:, :, None] * 1e-4):
        below, at, above = (formula(y, scores + i * nudge) * WEIGHTS for i in (-1, 0, 1))
        np.testing.assert_allclose(out[k, ::2], (above - below) / 2e-4, rtol=1e-5, atol=1e-6)
        curvature = (above - 2 * at + below) / 1e-8 * factor if factor else WEIGHTS
        np.testing.assert_allclose(out[k, 1::2], curvature, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", CASES)
def test_no_constant_beats_the_start(name):
    loss, y, formula, _ = CASES[name]

    def mean_loss(constant):
        return np.average(formula(y, constant[:, None]), weights=WEIGHTS)

    best = optimize.minimize(mean_loss, np.ones(loss.n_outputs), method="Nelder-Mead", tol=1e-10)
    assert mean_loss(loss.start(Sample(None, y, WEIGHTS.astype(float)))) <= best.fun + 1e-9


@pytest.mark.parametrize(
    ("settings", "metric"),
    [
        ({"loss": "squared_error"}, metrics.mean_squared_error),
        ({"loss": "absolute_error"}, metrics.mean_absolute_error),
        (
            {"loss": "quantile", "quantile": 0.1},
            lambda *a, **k: metrics.mean_pinball_loss(*a, **k, alpha=0.1),
        ),
        (
            {"loss": "huber", "huber_delta": 0.4},
            lambda y, p, sample_weight: np.average(special.huber(0.4, y - p), 0, sample_weight),
        ),
        ({"loss": "poisson"}, metrics.mean_poisson_deviance),
        ({"loss": "gamma"}, metrics.mean_gamma_deviance),
        ({"loss": "tweedie"}, lambda *a, **k: metrics.mean_tweedie_deviance(*a, **k, power=1.5)),
    ],
)
def test_curves_equal_the_metric_of_the_staged_predictions(coarse, settings, metric):
    (X, y), (X_val, y_val) = coarse(0), coarse(1, 700)
    y, y_val, weights = np.exp(y), np.exp(y_val), np.linspace(0.5, 2, 700)
    model = GBScratchRegressor(**settings, n_estimators=8, record_train_loss=True)
    model.fit(X, y, X_val=X_val, y_val=y_val, sample_weight_val=weights)
    validation = [metric(y_val, p, sample_weight=weights) for p in model.staged_predict(X_val)]
    np.testing.assert_allclose(model.validation_loss_, validation, rtol=1e-6)
    training = [metric(y, p, sample_weight=None) for p in model.staged_predict(X)]
    np.testing.assert_allclose(model.train_loss_, training, rtol=1e-6)
    assert (np.diff(training) < 0).all()


@pytest.mark.parametrize("cuts", [[0], [-0.5, 0.5]])
def test_the_log_loss_curve_equals_scikit_learns(coarse, cuts):
    X, y = coarse(0)
    y = np.digitize(y, cuts)
    model = GBScratchClassifier(n_estimators=5, record_train_loss=True).fit(X, y)
    expected = [metrics.log_loss(y, p) for p in model.staged_predict_proba(X)]
    np.testing.assert_allclose(model.train_loss_, expected, rtol=1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_robust_leaves_are_their_rows_weighted_quantile(coarse, seed):
    X, y = coarse(seed)
    y = y.round(seed)  # ties too
    weights, level = (
        np.random.default_rng(seed).integers(1, 5, len(y)),
        [0.5, 0.125, 0.75, 0.5][seed],
    )
    model = GBScratchRegressor(loss="quantile", quantile=level, n_estimators=1, learning_rate=1)
    leaves, predictions = model.fit(X, y, weights).apply(X)[:, 0], model.predict(X)
    for leaf in np.unique(leaves):
        rows = leaves == leaf
        expected = np.quantile(y[rows], level, weights=weights[rows], method="inverted_cdf")
        np.testing.assert_allclose(predictions[rows], expected, atol=1e-6)  # leaves are float32


def test_huber_leaves_step_from_the_median_by_the_mean_clipped_residual():
    X, y = np.repeat([[0.0], [1.0]], 5, axis=0), np.array([1, 2, 3, 3.5, 50, 20, 21, 22, 23, 24])
    model = GBScratchRegressor(
        loss="huber", huber_delta=1, n_estimators=1, learning_rate=1, min_samples_leaf=1
    )
    np.testing.assert_allclose(model.fit(X, y).predict([[0], [1]]), [3 - 0.5 / 5, 22], atol=1e-6)


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_robust_losses_shrug_off_outliers(coarse, loss):
    (X, y), (X_test, y_test) = coarse(0), coarse(1)
    y[::50] = 1e4
    assert GBScratchRegressor(loss=loss, n_estimators=100).fit(X, y).score(X_test, y_test) > 0.8


def test_a_users_own_loss_equals_the_built_in_one(coarse):
    def poisson(y, scores):
        return np.exp(scores) - y, np.exp(scores), np.exp(scores) - y * scores

    X, y = coarse(0)
    y, weights = 50 * np.exp(y), np.linspace(1, 2, len(y))
    own = GBScratchRegressor(loss=poisson, n_estimators=10, early_stopping=True).fit(X, y, weights)
    built_in = GBScratchRegressor(loss="poisson", n_estimators=10, early_stopping=True)
    expected = built_in.fit(X, y, weights).predict(X)
    np.testing.assert_allclose(np.exp(own.predict(X)), expected, rtol=1e-5)


def test_a_users_own_softmax_equals_the_built_in_one(coarse):
    def softmax(y, scores):
        p = special.softmax(scores, axis=1)
        return p - np.eye(3)[y.astype(int)], 1.5 * p * (1 - p)

    X, y = coarse(0)
    y = np.digitize(y, [-0.5, 0.5])
    own, built_in = (
        GBScratchClassifier(loss=loss, n_estimators=5, max_depth=3).fit(X, y).predict_proba(X)
        for loss in (softmax, "log_loss")
    )
    np.testing.assert_allclose(own, built_in, atol=1e-5)


@pytest.mark.parametrize(
    ("loss", "settings", "message"),
    [
        (lambda y, s: s - y, {}, "must return"),
        (lambda y, s: (s[:5], s[:5]), {}, "gradient of shape"),
        (lambda y, s: (s * np.nan, s + 1), {}, "NaN"),
        (lambda y, s: (s - y, -np.ones_like(y)), {}, "negative hessian"),
        (lambda y, s: (s - y, np.ones_like(y)), {"early_stopping": True}, "hessian, loss"),
    ],
)
def test_a_faulty_loss_is_named(coarse, loss, settings, message):
    with pytest.raises(ValueError, match=message):
        GBScratchRegressor(loss=loss, **settings).fit(*coarse(0))


def test_a_vanishing_hessian_does_not_throw_a_leaf_far_off():
    """Newton's step for the small group is -500,000, where the optimum is -13."""
    X, y = np.repeat([[0], [1]], 50, axis=0), np.repeat([1e-6, 1], 50)
    model = GBScratchRegressor(loss="gamma", n_estimators=200, min_child_weight=0).fit(X, y)
    np.testing.assert_allclose(model.predict([[0], [1]]), [1e-6, 1], rtol=1e-3)


def test_a_loss_without_curvature_is_refused():
    X = np.arange(50.0)[:, None]
    with pytest.raises(ValueError, match="hessian of 0"):
        GBScratchRegressor(loss=lambda y, s: (np.sign(s - y), 0 * y)).fit(X, X[:, 0])


def test_a_parameter_of_another_loss_is_pointed_out():
    X = np.arange(50.0)[:, None]
    with pytest.warns(UserWarning, match="unless loss='quantile'"):
        GBScratchRegressor(quantile=0.9, n_estimators=1).fit(X, X[:, 0])
