"""What a modeller meets between a joined table and a first recipe."""

import re

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.text import Text

import daskprep as dp
from daskprep.cli import main
from daskprep.recipe_file import read_recipe
from daskprep.reporting import outcome
from daskprep.stats.association import joint, statistic
from tests.reporting.test_report import paste


def trips(n=2000):
    """Later trips are late more often, so their numbers look like a predictor."""
    rng = np.random.default_rng(0)
    ship, wind = rng.integers(0, 600, n), rng.normal(size=n)
    odds = np.arange(n) / n - 1.5 + 2 * (ship % 2) + wind / 2
    return pd.DataFrame(
        {
            "number": np.arange(n),
            "ticket": [f"T{i}" for i in range(n)],
            "ship": [f"S{i}" for i in ship],
            "wind": wind,
            "tide": wind + rng.normal(0, 2, n),
            "late": rng.logistic(size=n) < odds,
        }
    )


@pytest.mark.parametrize("model", ["linear", "trees"])
def test_ids_are_described_but_not_judged_and_the_recipe_passes_them_through(model, tmp_path):
    frame, ids = trips(), ["number", "ticket"]
    found = dp.report(frame, "late", ids=ids, model=model)
    assert found.columns["number"].max == len(frame) - 1 and not found.alerts
    assert set(found.association.index) == {"ship", "wind", "tide"}
    assert list(found.correlation) == ["wind", "tide"]
    (tmp_path / "r.yaml").write_text(found.recipe_yaml)
    recipes = found.recipe, read_recipe(tmp_path / "r.yaml")
    for prepared in (paste(found, frame), *(r.fit_transform(frame, "late") for r in recipes)):
        pd.testing.assert_frame_equal(prepared[ids], frame[ids])


def test_the_command_takes_ids_and_names_one_that_is_not_there(tmp_path):
    dp.write(trips(), tmp_path / "trips")
    command = ["report", str(tmp_path / "trips"), "--y", "late", "--model", "trees", "--id"]
    assert "ids: [number]" in CliRunner().invoke(main, [*command, "number"]).output
    assert "Did you mean 'number'?" in CliRunner().invoke(main, [*command, "numbr"]).output


@pytest.mark.parametrize("columns", [["ticket", "wind"], ["ticket"]])
def test_a_factor_known_to_be_too_large_is_never_tabulated(columns, monkeypatch):
    monkeypatch.setattr(outcome, "HELD_LEVELS", 1000)
    monkeypatch.delattr(joint.CrossTable, "of")
    found = dp.report(trips()[[*columns, "late"]], "late")
    assert found.association["share"].isna().to_dict() == {c: c == "ticket" for c in columns}
    assert "'ticket' has too many levels to rank; association measures it." in found.notes


def test_no_merge_of_an_id_takes_much_more_than_its_room(monkeypatch):
    monkeypatch.setattr(statistic, "HELD_LEVELS", 300)
    sizes, merged = [], joint.CrossTable.merged
    spy = lambda parts: sizes.append(sum(part.size for part in parts)) or merged(parts)  # noqa: E731
    monkeypatch.setattr(joint.CrossTable, "merged", spy)
    monkeypatch.setattr(statistic, "BUCKET_ROWS", 400)
    found = dp.association(dd.from_pandas(trips()[["ticket", "late"]], 8), "late")
    assert found["share"]["ticket"] == pytest.approx(1) and max(sizes) <= 600


def test_the_page_draws_on_one_scale_and_skips_levels_with_too_few_rows():
    found = dp.report(trips(), "late", ids=["number", "ticket"], model="trees")
    assert found.association.index[0] == "ship" and list(found.trends) == ["wind", "tide"]
    widths = re.findall(r'class="class0" style="left:0.0%;width:([\d.]+)%', found._repr_html_())
    shares = np.array([g.means[0] for trend in found.trends.values() for g in trend.groups])
    np.testing.assert_allclose(np.array(widths, float), 100 * shares / shares.max(), atol=0.06)


def test_the_plan_shows_the_count_that_a_filtered_table_needs():
    table, recipe = dd.from_pandas(trips(), 3), dp.TargetEncode("ship")
    for data, n_scans in ((table, 1), (table[table.number < 1500], 2)):
        assert recipe.explain(data, "late").n_scans == recipe.fit(data, "late").n_scans_ == n_scans


def test_remember_warns_at_the_users_line(tmp_path):
    trips().to_csv(tmp_path / "trips.csv", index=False)
    with dp.remember(), pytest.warns(UserWarning, match="could not tell") as caught:
        dp.PreProcess().fit(dd.read_csv(tmp_path / "trips.csv"))
    assert caught[0].filename == __file__


def test_long_names_keep_a_plots_title_clear_of_its_caption():
    frame = trips().rename(columns={"wind": "wind at the harbour wall", "late": "late to arrive"})
    ax = dp.plot.outcome(frame, "late to arrive", "wind at the harbour wall", sample_rows=1000)
    ax.figure.draw_without_rendering()
    texts = {text.get_text(): text.get_window_extent() for text in ax.findobj(Text)}
    heading, caption = (texts[ax.get_title(side)] for side in ("left", "right"))
    assert heading.y1 - heading.height / 2 >= caption.y1 - 1
