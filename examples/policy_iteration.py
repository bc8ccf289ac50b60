"""Policy iteration with a model of your own: improve a policy by rollouts, fit, and go round again.

python examples/policy_iteration.py

It needs scikit-learn. If it is stopped, the same command carries on from the stored games.
"""

import argparse
import os
import pickle
import shutil
from pathlib import Path

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the games already use every core

from mlflow import MlflowClient
from my_model import features
from sklearn.linear_model import Ridge

import drop7
import experiments

NAME = "policy iteration"
RESULTS = Path("results")  # where drop7 keeps its runs by default


def improve(lap: int, policy: dict, tail: dict | None, games: int) -> experiments.Run:
    """Play games in which rollouts of the `policy` choose each move."""
    rollout = {"policy": "rollout", "base": policy, "tapes": 7, "switch": {"rule": "mean"}}
    if tail:  # one sample of the reveals keeps the continuation cheap
        rollout |= {"continuation": policy | {"strata": 1}, "tail": tail, "horizon": 3}
    else:  # with no model yet, only long rollouts see the end of a game coming
        rollout |= {"continuation": policy, "tail": None, "horizon": 10}
    settings = (
        "seeds.start=fresh",
        f"seeds.games={games}",
        "baseline=none",
        "tracking.enabled=false",
    )
    return experiments.run_experiment(*settings, name=f"lap {lap} rollouts", candidate=rollout)


def fit(lap: int, run: experiments.Run) -> dict:
    """Fit a model to the values that the `run`'s rollouts found, and return it as an evaluator."""
    table = run.positions()
    best = table.filter(like="value_").max(axis=1).dropna()  # a forced move is not rolled out
    boards = drop7.Positions.from_table(table.loc[best.index])
    model = Ridge(alpha=100).fit(features(boards), best)

    folder = RESULTS / "policy_iteration" / f"lap_{lap}"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.pkl").write_bytes(pickle.dumps(model))
    code = shutil.copy(Path(__file__).with_name("my_model.py"), folder)
    return {"evaluator": "python", "target": f"{code}:Fitted", "data": ["model.pkl"]}


def judge(lap: int, new: dict, old: dict, games: int) -> experiments.Run:
    """Test on fresh seeds whether the `new` policy is better than the `old` one."""
    settings = "seeds.start=fresh", f"seeds.games={games}", "gate=better"
    return experiments.run_experiment(
        *settings, name=f"lap {lap}", candidate=new, baseline=old, tracking={"experiment": NAME}
    )


def main(laps: int, games: int, gate_games: int) -> None:
    policy, tail, curve = {"policy": "random"}, None, Curve()
    for lap in range(1, laps + 1):
        evaluator = fit(lap, improve(lap, policy, tail, games))
        greedy = {"policy": "search", "depth": 1, "evaluator": evaluator}
        summary = judge(lap, greedy, policy, gate_games).summary
        old, new = summary["baseline"]["mean_score"], summary["candidate"]["mean_score"]
        lower, verdict = summary["paired"]["lower"], summary["verdict"]
        print(
            f"lap {lap}: {old:,.0f} -> {new:,.0f}, lower bound {lower:+,.0f}: {verdict}", flush=True
        )
        curve.add(lap, mean_score=new, lower=lower, passed=verdict == "pass")
        if verdict == "pass":
            policy, tail = greedy, evaluator


class Curve:
    """An MLflow run beside those of the laps, with a point for each lap."""

    def __init__(self) -> None:
        self.client = self.run_id = None

    def add(self, lap: int, **metrics: float) -> None:
        if self.client is None:  # by now, the gate's run has made the database and the experiment
            uri = os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{RESULTS / 'mlflow.db'}"
            self.client = MlflowClient(uri)
            experiment = self.client.get_experiment_by_name(NAME).experiment_id
            self.run_id = self.client.create_run(experiment, run_name="curve").info.run_id
        for name, value in metrics.items():
            self.client.log_metric(self.run_id, name, float(value), step=lap)
        self.client.set_terminated(self.run_id)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--laps", type=int, default=3)
    parser.add_argument("--games", type=int, default=200, help="to learn from, in each lap")
    parser.add_argument("--gate-games", type=int, default=3000, help="for each lap's gate")
    main(**vars(parser.parse_args()))
