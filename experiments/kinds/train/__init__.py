"""Train a value network in laps.

After each lap the network plays the incumbent on the same futures, and replaces it only if a paired
bound says that it is better.
A command that was interrupted carries on from its checkpoint, and ends with the same weights.
"""

from experiments.config.catalogue import shipped_files

EPILOG = f"""\
settings:
  method=NAME           {", ".join(shipped_files("method"))}
  method.samples=N      how long to train; `drop7 list methods td` shows a method's settings
  laps=4  width=128  rate=0.001  weight_decay=0.01  trial_games=1500  confidence=0.95  seed=0
  method=fit method.data=FILE    learn from a table that `drop7 export` wrote
  start.model=PATH      train on from a model
  trial_policy=NAME     hold the trials under this policy, such as rollout
  name=  workers=  backend=  results_dir=  rules.*  tracking.*   as for `drop7 run`

examples:
  drop7 train
  drop7 train method.samples=100_000_000 width=256 name=wide
  drop7 train start.model=value_v1 rate=0.0003
  drop7 train -m rate=0.001,0.003
  drop7 train method=expert"""
