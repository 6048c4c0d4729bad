"""Plans: power against a closed form, failures, resuming, clusters and calibration."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from helpers import QUICK, analysis, first_screen, fit, learners
from rt_helpers import PLAIN, experiment
from rt_helpers import analysis as rt_analysis
from rt_helpers import fit as rt_fit

import bayes_seqcat as sc
from bayes_seqcat.congruency import simulation
from bayes_seqcat.congruency.classical import anova
from bayes_seqcat.congruency.spec import RTSimulation
from bayes_seqcat.congruency.trials import code_trials
from bayes_seqcat.data.reading import read
from bayes_seqcat.markov import emissions
from bayes_seqcat.planning import calibration, replication, scheduling, tables
from bayes_seqcat.planning.sources import Job

STATES = {
    "low": {"start": 0.8, "fixed": 0.15, "moves": {"high": 0.3}},
    "high": {"fixed": 0.9, "moves": {"low": 0.05}},
}
SETTLED = sc.Sampling(chains=2, tune=200, draws=700, starts=5, retries=1, refits=0)
SEQUENCE = "congruency_sequence_effect_ms"


@pytest.fixture
def here(monkeypatch):
    """Run the experiments in this process."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")


def markov_plan(plan, states=2, **options):
    stated = {"participants": 40, "occasions": 6, "states": STATES}
    return analysis(states, sampling=SETTLED, simulation=stated, **options).model_copy(
        update={"plan": sc.Plan(**plan)}
    )


def trials_of(one, seed=None):
    table = read(one.data, one.congruency.columns, sc.simulate(one, seed))
    return code_trials(table, one.data, one.congruency)


@pytest.mark.slow
def test_classical_power_for_ct_against_cc_with_39_people_is_forty_percent():
    ready = sc.Analysis.read("jimenez2009-power")
    tests = [anova(trials_of(ready, seed))["pairs"]["CC - CT"] for seed in range(400)]
    assert np.mean([test["p"] < 0.05 for test in tests]) == pytest.approx(
        0.40, abs=3 * (0.24 / 400) ** 0.5
    )


@pytest.mark.parametrize(
    "stated",
    [
        {"sequence_ms": [0, 40], "current_ms": [10, 50], "congruent": 0.5},
        {"account": "threshold", "current_ms": [0, 60], "threshold_ms": 35, "congruent": 0.5},
        {
            "srn_ms": 300,
            "network": {"hidden": 20},
            "design": {"training": "1234", "probability": [0.6] * 6, "trials": 100},
        },
    ],
)
def test_the_stated_truth_is_what_many_people_show(stated):
    stated = {"participants": 300, "practice_ms": 0, "noise_ms": 10, "tail_ms": 0, **stated}
    found, truth = (
        anova(trials_of(rt_analysis(simulation=stated))),
        simulation.truth(RTSimulation(**stated)),
    )
    for name, (*within, key) in replication.CLASSICAL.items():
        test, (variable, _, half) = (
            (found[within[0]] if within else found)[key],
            name.rstrip("]").partition("["),
        )
        true = (truth[variable].sel(half=half) if half else truth[variable]).item()
        assert test["ms"] == pytest.approx(true, abs=4 * test["se"]), name


def test_power_counts_failures_and_errors_of_sign_and_size():
    def outcome(mean, detected):
        estimate = {"mean": mean, "lower": mean - 1, "upper": mean + 1, "truth": 1.0}
        return {
            "converged": True,
            "estimates": {"q": estimate},
            "detected": {"q": {"bayesian": detected}},
        }

    outcomes = [
        outcome(4, True),
        outcome(-2, True),
        outcome(0.5, False),
        {"converged": False, "error": "E"},
    ]
    job = Job(markov_plan({}), sc.Plan())
    [row], [counts], [recovered] = (
        list(table(job, outcomes)) for table in (tables.power, tables.fits, tables.recovery)
    )
    assert [row[key] for key in ("power", "se", "width", "wrong_sign", "exaggeration")] == [
        0.5,
        0.25,
        2,
        0.5,
        3,
    ]
    assert (counts["errors"], counts["not_converged"]) == (1, 0)
    assert (recovered["coverage"], recovered["bias"]) == pytest.approx((1 / 3, -1 / 6))


@pytest.mark.usefixtures("here")
def test_an_rt_plan_shows_experiments_that_could_not_be_fitted(tmp_path):
    stated = {"participants": 12, "blocks": 1, "congruent": 0.5, "sequence_ms": 150}
    plan = sc.Plan(participants=[1, 12], trials=[3, 100], replications=2, quantities=SEQUENCE)
    one = rt_analysis(PLAIN, sampling=SETTLED, simulation=stated)
    sc.plan(one.model_copy(update={"plan": plan}), out=tmp_path, progress=False)
    results = json.loads((tmp_path / "results.json").read_text())
    large = {
        row["test"]: row for row in results["power"] if row["trials"] * row["participants"] == 1200
    }
    assert set(large["bayesian"]) >= {"participants", "quantity", "test", "power", "se"}
    assert large["classical"]["power"] == 1
    assert results["fits"][0]["errors"] == 2
    assert "could not be fitted" in first_screen((tmp_path / "report.html").read_text())


@pytest.mark.usefixtures("here")
def test_states_are_recovered_under_their_true_names_and_finished_experiments_survive(
    tmp_path, monkeypatch
):
    plan, calls, original = (
        {"replications": 4, "quantities": {"transition[low, high]": 0.05}},
        [],
        replication.replicate,
    )

    def counted(*task):
        calls.append(task)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return original(*task)

    monkeypatch.setattr(replication, "replicate", counted)
    with pytest.raises(KeyboardInterrupt):
        sc.plan(markov_plan(plan), out=tmp_path, progress=False)
    with (tmp_path / ".seqcat" / "experiments.jsonl").open("a") as file:
        file.write('\n["cut sh')
    resumed = sc.plan(markov_plan(plan), out=tmp_path, progress=False)
    assert len(calls) == 5
    assert resumed.as_dict() == sc.plan(markov_plan(plan), progress=False).as_dict()
    assert resumed["fits"]["states_right"].item() > 0.9
    assert resumed["recovery"].set_index("quantity").loc["probability[high, a]", "rmse"] < 0.06
    with pytest.raises(sc.InputError, match="null value inside its range"):
        sc.plan(markov_plan({"quantities": "transition[low, high]"}), progress=False)
    with pytest.raises(sc.InputError, match='`quantities` names "nothing"'):
        sc.plan(markov_plan({"quantities": "nothing"}), progress=False)


@pytest.mark.usefixtures("here")
def test_criteria_choose_the_generating_model():
    models = [sc.MarkovModel(name="one", states=1), sc.MarkovModel(name="two", states=2)]
    results = sc.plan(
        markov_plan({"replications": 2, "scenarios": {"two": {}}}, models=models), progress=False
    )
    assert set(results["choices"].query("share == 1")["model"]) == {"two"}


@pytest.mark.usefixtures("here")
@pytest.mark.parametrize("family", ["markov", "congruency"])
def test_a_stored_fit_is_simulated_at_other_sizes(family, tmp_path):
    stored, one, key = (
        (
            fit(learners()),
            analysis(sampling=QUICK, data=sc.Data(drop={"t": 99})),
            "transition[S1, S2]",
        )
        if family == "markov"
        else (rt_fit(experiment(), PLAIN), rt_analysis(PLAIN), SEQUENCE)
    )
    stored.save(tmp_path / "fit.nc")
    plan = sc.Plan(
        fit=str(tmp_path / "fit.nc"), participants=[8, 100], replications=2, quantities={key: 0.1}
    )
    results = sc.plan(one.model_copy(update={"plan": plan}), progress=False)
    small, large = results["power"].query("test == 'bayesian'")["width"]
    assert large < small / 2
    truths = results["recovery"].query("quantity == @key")["truth"]
    assert (
        (truths - stored.estimates.loc[key, "mean"]).abs() < 3 * stored.estimates.loc[key, "sd"]
    ).all()


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_local_results(tmp_path):
    from distributed import Client, LocalCluster

    plan, journal = markov_plan({"replications": 16}), tmp_path / ".seqcat" / "experiments.jsonl"
    with LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address=None, processes=False, protocol="tcp"
    ) as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            with Client(cluster) as client, ThreadPoolExecutor(1) as pool:
                client.wait_for_workers(2, timeout=120)
                running = pool.submit(
                    sc.plan, plan, out=tmp_path, scheduler=cluster.scheduler_address, progress=False
                )
                while not (journal.exists() or running.done()):
                    time.sleep(0.02)
                workers[0].kill()
                assert 0 < journal.read_text().count("\n") < 16
                found = running.result(300)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert found.as_dict() == sc.plan(plan, progress=False).as_dict()


def test_uniformity_passes_uniform_ranks_and_fails_narrow_or_shifted_ones():
    rng = np.random.default_rng(0)
    draws, truth = rng.normal(size=(300, 99)), rng.normal(size=(300, 1))
    ranks = {"right": draws < truth, "narrow": draws / 2 < truth, "shifted": draws + 0.4 < truth}
    table = calibration.uniformity(pd.DataFrame({k: v.sum(axis=1) for k, v in ranks.items()}))
    assert list(table["uniform"]) == [True, False, False]
    assert table.loc["right", "coverage_90"] == pytest.approx(0.9, abs=0.05)


@pytest.mark.slow
@pytest.mark.usefixtures("here")
@pytest.mark.parametrize("wrong", [False, True])
def test_calibration_passes_a_named_model_and_catches_a_wrong_likelihood(wrong, monkeypatch):
    if wrong:  # the likelihood counts every response three times
        tabulate = emissions.tabulate

        def tripled(*arguments):
            patterns = tabulate(*arguments)
            patterns.counts[:] *= 3
            return patterns

        monkeypatch.setattr(emissions, "tabulate", tripled)
    named = {"low": {"pattern": "000"}, "high": {"pattern": "111"}}
    results = sc.plan(markov_plan({"calibrate": True, "replications": 60}, named), progress=False)
    assert results["calibration"]["uniform"].all() != wrong


@pytest.mark.slow
@pytest.mark.usefixtures("here")
def test_calibration_passes_the_lognormal_model():
    one = rt_analysis(
        PLAIN,
        sampling=SETTLED,
        simulation={"participants": 8, "blocks": 1, "trials": 60, "congruent": 0.5},
    )
    results = sc.plan(
        one.model_copy(update={"plan": sc.Plan(calibrate=True, replications=40)}), progress=False
    )
    assert results["fits"]["errors"].item() == 0
    assert results["calibration"]["uniform"].all()


def test_workers_end_when_the_program_is_killed():
    psutil = pytest.importorskip("psutil")
    code = f"import time; from {scheduling.in_processes.__module__} import in_processes as p;"
    code += "[print(flush=True) for _ in p(time.sleep, [(0,), (99,), (99,)])]"
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as program:
        program.stdout.readline()
        workers = psutil.Process(program.pid).children(recursive=True)
        program.kill()
    alive = psutil.wait_procs(workers, timeout=8)[1]
    assert [worker for worker in alive if worker.status() != psutil.STATUS_ZOMBIE] == []
