"""Play a candidate policy and a baseline on the same seeds, and compare them.

With no settings: fair search at depth 2 against depth 1.
Finished games are stored, so a command that was interrupted carries on where it stopped.
The same sweep with more seeds.games grows: it reuses its games, and stays one sweep.
"""

EPILOG = """\
settings:
  experiment=NAME       an experiment; `drop7 list` names them, and the policies and gates
  candidate=NAME        a policy, such as fair, rollout or champion
  baseline=NAME         the same; none plays one arm
  candidate.depth=3     a policy's settings, at any depth: candidate.continuation.depth=2
  seeds.start=0x1000    the first of the consecutive seeds; fresh takes unplayed ones
  seeds.games=32        how many; `drop7 plan` works out how many are needed
  gate=NAME             such as better, or better_sequential to stop early; or none
  rules.level_bonus=17000  rules.max_moves=2000
  luck_adjust=true      also give each score less its luck, which needs far fewer games
  eliminate=true        a sweep drops each variant once it is shown not to be the best
  workers=2             default: every core
  backend=dask backend.address=HOST:PORT    play on a Dask cluster
  results_dir=PATH      default: ./results
  reuse=false           play even the games that are stored
  name=  notes=  tags.KEY=  tracking.experiment=  tracking.uri=  tracking.enabled=false
  ~SETTING              back to its default, or to none

examples:
  drop7 run experiment=quickstart
  drop7 run candidate=rollout candidate.horizon=8 seeds.games=32 gate=better
  drop7 run -m candidate=rollout candidate.tapes=14,49 candidate.horizon=2,4 seeds.games=32
  drop7 run experiment=quickstart '~gate' --cfg job
  drop7 run my_experiment.yaml --json"""
