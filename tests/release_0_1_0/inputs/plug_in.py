import shrinkage
from sklearn.linear_model import Ridge

from gbscratch import Family, Predictions, Trained


class ShrunkRidge(Family):
    name = "plug_in"
    tasks = ("regression",)
    standardise = True

    def fit(self, training):
        return Trained(Ridge().fit(training.X, training.y))

    def predict(self, model, X):
        return Predictions(shrinkage.shrink(model.predict(X)))
