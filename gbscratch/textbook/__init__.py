"""Boosting in plain NumPy, written to be read. It shares no code with the fast booster.

Read `tree`, `losses`, `boosting` and `estimators` in that order. `adaboost` is the ancestor, and
`bagging` the rival. `inputs` only checks arguments.
"""

from gbscratch.textbook.adaboost import AdaBoost
from gbscratch.textbook.bagging import BaggedClassifier, BaggedRegressor
from gbscratch.textbook.estimators import TextbookClassifier, TextbookRegressor
from gbscratch.textbook.tree import ClassificationTree, RegressionTree

__all__ = [
    "AdaBoost",
    "BaggedClassifier",
    "BaggedRegressor",
    "ClassificationTree",
    "RegressionTree",
    "TextbookClassifier",
    "TextbookRegressor",
]
