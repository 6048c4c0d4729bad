import re

import pandas as pd
import pytest
from helpers import analysis, first_screen, learners

import bayes_seqcat as sc


def report(folder, frame, *args, title="Analysis", **options):
    specification = analysis(*args, **options).model_copy(update={"title": title})
    sc.run(specification, frame, out=folder, progress=False)
    return (folder / "report.html").read_text()


def test_users_text_stays_text_and_the_page_needs_no_network(tmp_path):
    name = "<script>$x^$_{0}"
    frame = (
        learners()
        .rename(columns={"a": name})
        .assign(id=lambda f: "=1+" + f["id"].astype(str), secret="private")
    )
    states = {"<b>$\\bad$": {"like": "00"}, "_{up}": {"like": "11"}}
    responses = {name: "bernoulli", "b": "bernoulli"}
    html = report(tmp_path, frame, states, responses, sampling=sc.Sampling(), title="<img src=x>")
    assert not re.search("<script|<b>|<img src=x|private", html)
    assert all(
        address.startswith(("data:", "#")) for address in re.findall('(?:src|href)="([^"]*)', html)
    )
    assert not re.search(r"(?<!\\)<", (tmp_path / "report.md").read_text())
    assert pd.read_csv(tmp_path / "tables" / "states_m.csv")["id"].str.startswith("'=").all()
    assert "probability of “1”, against “0”" in html
    assert "imulated data" not in html


def test_without_strategies_the_report_claims_none(tmp_path):
    frame = learners(accuracy=(0.6, 0.6)).assign(simulated=True)
    html = report(tmp_path, frame, [1, 2], sampling=sc.Sampling())
    assert "LOO prefers “m-1”" in first_screen(html)
    assert "one way throughout" in first_screen(html)
    assert all(text.startswith("Simulated data.") for text in re.findall("<figcaption>(.*)", html))
    assert all("Simulated data" in path.read_text() for path in tmp_path.glob("figures/*.svg"))
    assert all("simulated" in pd.read_csv(path) for path in tmp_path.glob("tables/*.csv"))


def test_a_failed_fit_is_on_the_first_screen_and_gives_no_finding(tmp_path):
    screen = first_screen(
        report(tmp_path, learners(), sampling=sc.Sampling(chains=2, draws=50, retries=0))
    )
    assert "“m” did not converge in 1 run" in screen
    assert "no conclusion is drawn" in screen
    assert "pathway" not in screen


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        ({"people": 200, "occasions": 1}, "largest of the 2 classes"),
        ({"people": 1, "occasions": 300}, "probability of staying"),
    ],
)
def test_one_occasion_and_one_person_have_their_own_answers(tmp_path, shape, words):
    assert words in first_screen(report(tmp_path, learners(**shape), sampling=sc.Sampling()))


def test_one_statistic_far_outside_is_a_misfit(tmp_path):
    screen = first_screen(
        report(tmp_path, learners(occasions=12), 1, {"a": "bernoulli"}, sampling=sc.Sampling())
    )
    assert "lag-1 correlation (1 of 1)" in screen
    assert "All checks pass" not in screen
