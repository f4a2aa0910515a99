import numpy as np
import pandas as pd
import pytest

import daskprep as dp
from tests.helpers import shuffled_cuts
from tests.reporting.test_report import AWKWARD, awkward, orders


def loans(n=800):
    rng = np.random.default_rng(0)
    risk = rng.normal(size=n)
    lost = risk + rng.normal(size=n) > 2.3
    return pd.DataFrame(
        {
            "ref": [f"L{i}" for i in range(n)],
            "number": 5000 + rng.permutation(n),
            "income": rng.lognormal(10, 1, n).round().astype(int),
            "risk": risk,
            "grade": np.where(risk + rng.normal(size=n) > 0, "B", "A"),
            "status": np.where(lost, "written off", rng.choice(["open", "paid"], n)),
            "days_late": np.where(lost, rng.lognormal(5, 1.5, n) + 90, rng.uniform(0, 89, n)),
            "recovered": np.where(lost, rng.random(n), np.nan),
            "lost": lost.astype(int),
        }
    )


def flagged(found):
    return {(kind, column) for kind, column, _ in found.alerts}


def test_every_predictor_is_ranked_and_an_id_earns_nothing():
    frame = loans()
    found = dp.report(shuffled_cuts(frame, 0), "lost")
    ranked = found.association
    expected = dp.association(frame, "lost").loc[ranked.index]
    pd.testing.assert_frame_equal(ranked.drop(columns="adjusted"), expected)
    assert list(ranked.index[:4]) == ["status", "days_late", "risk", "grade"]
    assert ranked.loc["ref", ["share", "adjusted"]].tolist() == pytest.approx([1, 0])
    lines = str(found).split("Association with lost")[1].splitlines()[1 : len(ranked) + 1]
    assert [line.split()[-1] for line in lines] == list(ranked.index)

    shares = frame.groupby("grade").lost.mean()
    assert {g.ends[0]: g.means[0] for g in found.trends["grade"].groups} == pytest.approx(
        {**shares}
    )


def test_a_rare_class_ids_and_leaks_are_flagged_and_nothing_else():
    found = dp.report(loans(), "lost")
    assert flagged(found) == {
        ("rare class", "lost"),
        *(("likely id", label) for label in ["ref", "number"]),
        *(("probable leak", label) for label in ["status", "days_late", "recovered"]),
    }
    for text in (str(found), found._repr_html_()):
        assert f"1 has {loans().lost.sum()} rows" in text
        assert "probable leak" in text
    assert not dp.report(loans()[["risk", "income", "grade"]], "grade").alerts


def test_a_curve_of_the_outcome_is_a_leak():
    frame = loans()[["risk", "income"]].assign(logged=np.log(loans().income))
    assert flagged(dp.report(frame, "income")) == {("probable leak", "logged")}


def test_the_first_rows_are_shown():
    frame = orders(9)[["order", "placed", "km"]]
    found = dp.report(shuffled_cuts(frame, 0))
    assert found.first_rows["placed"] == frame.placed[:5].tolist()
    assert found.first_rows["km"] == [None, *frame.km[1:5]]
    assert "<td>A00004</td>" in found._repr_html_()


def test_an_outcome_of_too_many_classes_is_noted():
    frame = pd.DataFrame({"x": np.arange(10_001.0) % 7, "y": np.arange(10_001).astype(str)})
    found = dp.report(frame, "y")
    assert found.association is None
    assert "not ranked" in " ".join(found.notes)


@pytest.mark.parametrize("y", [AWKWARD[0], AWKWARD[3]])
def test_the_outcome_and_its_classes_stay_text(y):
    frame = awkward().assign(copy=AWKWARD * 12)
    found = dp.report(frame, y)
    assert found.trends
    assert "<script" not in found._repr_html_()
    assert all(c.isprintable() for c in str(found).replace("\n", ""))
