import numpy as np
import pytest

from cellmig.inference import evidence_category, model_probabilities


def test_odds_and_their_words():
    evidence = {"a": -1000, "b": -1000 + np.log(3)}
    assert model_probabilities(evidence) == pytest.approx({"a": 0.25, "b": 0.75})
    assert model_probabilities(evidence, {"a": 3, "b": 1}) == pytest.approx({"a": 0.5, "b": 0.5})
    logs = np.log([1, 1 / 3.1, 15, 120, 200])
    assert [evidence_category(each) for each in logs] == [
        "barely worth a mention",
        "positive",
        "positive",
        "strong",
        "very strong",
    ]
    assert [evidence_category(each, "jeffreys") for each in logs[2:]] == ["strong", "decisive", "decisive"]
