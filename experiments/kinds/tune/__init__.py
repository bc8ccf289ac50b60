"""Search for the candidate's best settings, within a budget of CPU time.

Optuna proposes trials, which race the untuned settings on shared positions or seeds until the
budget is spent. It ends with the effect of each of the winner's settings, and the command that
confirms it on fresh seeds. A command that was interrupted carries on with the rest of its budget.
"""

EPILOG = """\
settings:
  candidate=NAME            default: rollout
  candidate.SETTING=SWEEP   a,b  range(7,99,7)  interval(0.5,0.99)  int(interval(2,8))  tag(log,...)
  tune.budget=10m           CPU seconds of all workers together, or minutes or hours: 600, 10m, 2h
  tune.max_ms_per_move=2    costlier trials are dropped; default: no limit
  tune.by=games             compare whole games; default: audit, which compares judged decisions
  luck_adjust=true          compare games, here and in the confirmation, by adjusted scores
  baseline=  audit.*  seeds.*  workers=  backend=  results_dir=  tracking.*   as for `drop7 audit`

examples:
  drop7 tune candidate.tapes=14,49,98 'candidate.horizon=int(interval(2,6))' tune.max_ms_per_move=2
  drop7 tune candidate=mcts 'candidate.iterations=tag(log,int(interval(20,500)))' tune.by=games"""
