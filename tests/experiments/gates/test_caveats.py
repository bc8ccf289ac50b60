import json
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, stats

from experiments import load_run
from experiments.gates import judge, parse_gate
from experiments.gates.standard import Standard
from experiments.gates.verdict import caveats_of, statistical_caveats
from experiments.statistics.bounds import Bootstrap
from experiments.statistics.summary import REQUIRED_COLUMNS, spread, summarise
from tests.experiments.kinds.run.unhashed import unhash

FINDINGS = Path(__file__).parents[3] / "results/findings"
ROUND_ROBIN = """
calls = 0
def pick(position):
    global calls
    calls += 1
    return position.legal_columns[(calls if calls > {after} else 0) % len(position.legal_columns)]
"""


def judged(differences, *conditions, sequential=False, **options):
    rest = dict.fromkeys(REQUIRED_COLUMNS, np.ones(len(differences), int))
    rest["censored"] = np.zeros(len(differences), int)
    arms = rest | {"score": 10**6 + np.array(differences)}, rest | {"score": 10**6 * rest["moves"]}
    gate = parse_gate({"name": "g", "conditions": conditions, "sequential": sequential})
    summary = summarise(*arms, Bootstrap(resamples=200))
    summary |= judge(gate, summary, **options)
    return summary["verdict"], [each.kind for each in statistical_caveats(summary)]


@pytest.mark.parametrize("sign", [1, -1])
def test_halls_bounds_are_where_his_transformed_statistic_meets_the_t_quantile(sign):
    values = sign * np.random.default_rng(0).exponential(size=40)
    skew, quantile = stats.skew(values), stats.t.ppf(0.95, 39)

    def beyond(mean, limit):
        w = (values.mean() - mean) / values.std(ddof=1)
        return 40**0.5 * (w + skew * w**2 / 3 + skew**2 * w**3 / 27 + skew / 240) - limit

    found = spread(values)
    roots = [optimize.brentq(beyond, -9, 9, (limit,)) for limit in (quantile, -quantile)]
    assert [found["hall_lower"], found["hall_upper"]] == pytest.approx(roots)


def test_with_no_skew_halls_bounds_are_the_t_bounds():
    found = spread(np.array([-3, -1, 0, 1, 3]))
    assert (found["hall_lower"], found["hall_upper"]) == pytest.approx(
        (found["lower"], found["upper"])
    )


@pytest.mark.parametrize("sequential", [False, True])
def test_a_condition_that_holds_only_if_skew_is_ignored_is_inconclusive(sequential):
    def verdict(condition, **options):
        differences = [100] * 29 + [-400, -400, -500]
        return judged(differences, condition, sequential=sequential, **options)[0]

    assert verdict("paired.lower > 0") == "inconclusive"
    assert verdict("paired.lower > 0", standard=Standard(rules_version=2)) == "pass"
    assert verdict("paired.lower > -199") == "pass"
    assert verdict("paired.lower > 200") == "fail"


@pytest.mark.parametrize(
    ("sign", "condition"),
    [
        (1, "paired.bootstrap_lower > -30"),
        (-1, "paired.bootstrap_upper < 30"),
        (-1, "paired.upper < 0"),
        (1, "candidate.lower > 1000000"),
        (1, "paired.lower < 0"),  # a wider bound must not make a pass either
    ],
)
def test_every_kind_of_bound_allows_for_skew(sign, condition):
    differences = sign * np.array([100] * 29 + [-400, -400, -500])
    assert judged(differences, condition)[0] == "inconclusive"


@pytest.mark.parametrize("bound", ["lower", "bootstrap_lower", "hall_lower", "moves_lower"])
@pytest.mark.parametrize(
    ("ties", "differing", "verdict"),
    [(64, 0, "inconclusive"), (55, 9, "inconclusive"), (54, 10, "pass"), (4, 4, "pass")],
)
def test_a_bound_on_a_few_differing_pairs_decides_nothing(bound, ties, differing, verdict):
    differences, condition = [0] * ties + [5] * differing, f"paired.{bound} > -50"
    found, caveats = judged(differences, condition)
    assert (found, "few_differences" in caveats) == (verdict, verdict == "inconclusive")
    assert judged(differences, condition, standard=Standard(rules_version=1))[0] == "pass"


def test_ties_leave_other_conditions_alone():
    assert judged([0] * 64, "paired.losses == 0", "candidate.lower > 0") == ("pass", [])
    assert judged([0] * 64, "paired.lower > 0", "paired.wins > 0")[0] == "fail"


def test_censored_games_are_the_same_caveat_everywhere(command, run):
    words = ("candidate=rollout", "candidate.tapes=7", "rules.max_moves=10", "gate=better")
    shown = run(*words).out
    [folder] = Path("results/runs").iterdir()
    caveats = json.loads((folder / "summary.json").read_text())["caveats"]
    [text] = [each["text"] for each in caveats if each["kind"] == "censored"]
    assert "100% of the candidate's" in text
    assert text in shown and text in command("compare", folder).out
    assert text.replace("'", "&#39;") in (folder / "report.html").read_text()


def test_a_run_saved_without_caveats_keeps_its_verdict_and_gains_them():
    summary = load_run(FINDINGS / "terminal_rollout_64").summary
    assert summary["verdict"] == "fail"
    assert [each.kind for each in caveats_of(summary)] == ["few_differences"]


def test_a_policy_that_remembers_is_refused_or_else_inconclusive(run):
    words = ("candidate=python", "candidate.target=mine.py:pick", "gate=better", "seeds.games=32")
    Path("mine.py").write_text(ROUND_ROBIN.format(after=0))
    refused = run(*words)
    assert refused.status == 2 and "depends on earlier calls" in refused.err
    assert not Path("results/ledger.jsonl").exists()
    Path("mine.py").write_text(ROUND_ROBIN.format(after=100))
    shown = run(*words).out
    assert "INCONCLUSIVE" in shown and "the candidate's choices depend on earlier calls" in shown


@pytest.mark.slow
def test_a_sweep_says_which_differences_are_adjusted(run):
    done = run("-m", "candidate=random,learned", "luck_adjust=true", "rules.max_moves=20")
    text = done.out + done.err
    assert text.count("adjusted difference") == text.count(" difference ") == 5


def test_a_verdict_of_the_first_release_reproduces_though_the_rules_have_changed(command, run):
    [summary] = run("candidate=centre", "gate=better", "--json").summaries
    assert summary["verdict"] == "inconclusive"
    assert command("reproduce", summary["run_dir"], "tracking.enabled=false").status == 0
    del summary["gate"]["rules_version"], summary["bounds"]
    games = load_run(summary["run_dir"]).rows()
    summary |= summarise(games["candidate"], games["baseline"])
    summary["gate"]["conditions"][0]["seen"] = 0
    summary["verdict"], summary["gate"]["conditions"][0]["holds"] = "fail", False
    Path(summary["run_dir"], "summary.json").write_text(json.dumps(summary))
    unhash(summary["run_dir"])
    assert command("reproduce", summary["run_dir"], "tracking.enabled=false").status == 0
