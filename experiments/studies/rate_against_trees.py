"""How does the learning rate trade against the number of trees, and when does a fit stop?"""

import numpy as np
import pandas as pd

from experiments.studies.kit.drawing import GREY, canvas, label
from experiments.studies.kit.finding import Finding, Published, claim
from experiments.studies.kit.harness import compare
from experiments.studies.kit.tables import BREAST_CANCER_CREDIT
from experiments.studies.kit.variants import variant
from gbscratch.families.histgb import HistGB

RATES = {0.2: "rate_0_2", 0.1: "rate_0_1", 0.05: "rate_0_05", 0.02: "rate_0_02"}
START = 0.05


def study() -> Finding:
    families = [variant(HistGB, name, learning_rate=rate) for rate, name in RATES.items()]
    results = compare(
        "rate_against_trees", "sklearn:breast_cancer", None, protocol="reference", families=families
    )
    curves = {rate: results[name].curves for rate, name in RATES.items()}
    table = pd.DataFrame(
        {
            "learning rate": rate,
            "best round": curves[rate].best_round,
            "last round": curves[rate].last_round,
            "rate × best round": rate * curves[rate].best_round,
            "CV F1": results[name].best.mean,
            "fold deviation": results[name].best.std,
        }
        for rate, name in RATES.items()
    )
    best, start = table["best round"], curves[START]

    title = claim(np.all(np.diff(best) > 0), "Smaller steps need more trees")
    figure, (by_rate, stopping) = canvas(title, 1, 2)
    for rate, curve in curves.items():
        [line] = by_rate.plot(np.arange(curve.last_round) + 1, curve.validation)
        line.set_label(f"rate {rate:g}: best at {curve.best_round}")
        by_rate.plot(curve.best_round, curve.validation.min(), "o", color=line.get_color())
    by_rate.legend(frameon=False)
    label(by_rate, "Four rates on breast cancer", "round", "validation log loss")
    rounds = np.arange(start.last_round) + 1
    stopping.plot(rounds, start.training, label="training")
    stopping.plot(rounds, start.validation, label="validation")
    stopping.axvspan(start.best_round, start.last_round, color=GREY, alpha=0.2, label="patience")
    stopping.legend(frameon=False, loc="upper center")
    heading = f"At rate {START:g}: best at {start.best_round}, stopped at {start.last_round}"
    label(stopping, heading, "round", "log loss")

    distance, spread = table["rate × best round"], np.ptp(table["CV F1"])
    reading = [
        f"From rate {max(RATES):g} down to {min(RATES):g}, HistGB's best round goes from "
        f"{best.iloc[0]} to {best.iloc[-1]}. Rate times rounds stays between {distance.min():.1f} "
        f"and {distance.max():.1f}.",
        claim(
            spread < table["fold deviation"].min(),
            f"On this small table the extra trees buy nothing that can be measured: the four F1 "
            f"scores span {spread:.4f}, less than any of them varies from fold to fold.",
        ),
        f"Early stopping finds the number of trees. At rate {START:g} the validation loss is least "
        f"at round {start.best_round}, and the fit waits {start.last_round - start.best_round} "
        f"more rounds before it stops. HistGB itself keeps all {start.kept_round}; the `standard` "
        "protocol goes back to the best.",
    ]
    version = "it moves with scikit-learn's version"
    published = (
        Published("best round at the start setting", "85", start.best_round, version),
        Published("trees at the start setting", "95", start.kept_round, version),
    )
    return Finding(figure, reading, table, published, BREAST_CANCER_CREDIT)
