"""The booster's defaults with one idea turned off. Each docstring names the idea."""

# ruff: noqa: RUF012

from gbscratch.families.gbscratch import GBScratch


class OneBooster(GBScratch):
    """Averaging."""

    name = "one_booster"
    start = {"n_boosters": 1}


class NoRefit(GBScratch):
    """Refitting on all rows."""

    name = "no_refit"
    start = {"refit": False}


class BestCuts(GBScratch):
    """Random cuts."""

    name = "best_cuts"
    start = {"splitter": "best"}


class OneDepth(GBScratch):
    """A choice of depth."""

    name = "one_depth"
    start = {"max_depth": 6}


class NoPairs(GBScratch):
    """Pairs of categories."""

    name = "no_pairs"
    start = {"max_category_pairs": 0}


class NoSampling(GBScratch):
    """Sampling rows and columns, and the refit that needs it."""

    name = "no_sampling"
    start = {"subsample": 1.0, "max_features": 1.0, "refit": False}


class PlainLeaves(GBScratch):
    """Small leaves with a penalty."""

    name = "plain_leaves"
    start = {"min_samples_leaf": 20, "l2_regularization": 0.0}


class OneRate(GBScratch):
    """A rate that follows the pilot."""

    name = "one_rate"
    start = {"learning_rate": 0.1}


IDEAS = (OneBooster, NoRefit, BestCuts, OneDepth, NoPairs, NoSampling, PlainLeaves, OneRate)
