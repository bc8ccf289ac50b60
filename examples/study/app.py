"""A Hydra application whose jobs are drop7 runs, so that any launcher or sweeper can drive them.

python examples/study/app.py -m candidate.horizon=2,3 hydra/launcher=joblib
"""

from pathlib import Path

import hydra

import experiments

CONF = Path(__file__).resolve().with_name("conf")


@hydra.main(config_path=".", config_name="app", version_base="1.3")
def main(config):
    run = experiments.run_experiment(config_dir=CONF, **config)
    print(run.summary["verdict"], run.folder)
    return run.summary["paired"]["score_diff"]  # what a sweeper would optimise


if __name__ == "__main__":
    main()
