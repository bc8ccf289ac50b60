"""Judge a policy's decisions, in place of its games.

Take positions from real games, and let a judge value their columns on tapes of its own. Report
what the candidate's choices gain over the baseline's, how often it switches, and how often wrongly.
Choices and values are stored, so other audits share them, and an interrupted one carries on.
"""

RUN_SETTING = "audit.run"  # which a word that names a saved run stands for

EPILOG = """\
settings:
  candidate=NAME        default: rollout. Its settings are as for `drop7 run`
  baseline=NAME         default: the candidate's base, or else its continuation, or else the player
  audit.positions=2000  drawn evenly from the moves of the player's games
  audit.player=learned  plays those games, on seeds.start and seeds.games
  RUN                   audit a saved run's own moves, or with candidate=NAME its positions
  audit.arm=baseline    of that run; default: candidate
  audit.table=FILE      audit the positions of a CSV or Parquet file; with candidate=none, its moves
  audit.last=20         only the last so many moves of each game
  audit.judge=NAME      a rollout policy: audit.judge.tapes, .horizon, .continuation, .tail
                        default: judge, on a network that suits the candidate
  audit.scope=switches  judge only the chosen columns, where they differ; default: all
  name=  rules.*  workers=  backend=  results_dir=  reuse=  tracking.*   as for `drop7 run`

examples:
  drop7 audit candidate=champion_fast
  drop7 audit -m candidate.switch.confidence=0.5,0.8,0.99 --json
  drop7 audit RUN audit.last=20
  drop7 audit candidate=rollout_pi audit.judge=rollout_pi audit.judge.tapes=64"""
