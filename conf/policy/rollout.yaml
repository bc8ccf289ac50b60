# The rollout policy in its plain form, made for sweeping.
defaults: [/policy_kind@_here_: rollout, _self_]

base: learned_v1  # proposes the column to beat; none needs switch.rule=mean
continuation: learned_v1  # the rollout policy: plays on after the candidate move
second_move: none  # a slower policy for the second move alone, where tapes share positions
tail: learned_v1  # values the position at the horizon; none: points alone
tapes: 49  # imagined futures, shared by all candidates
common_random_numbers: true  # false: each candidate gets tapes of its own
block: 49  # the most tapes that are stratified together: 1, 7, 49 or 343
reveals: hidden  # hidden: a value under each gray disc; ordered: reveals are matched by their order
salt: 0  # another salt gives independent tapes
horizon: 3  # moves in a rollout, the candidate's included
trigger: 0  # roll out only when some column is at least this high
trigger_rule: null  # your own trigger, which must agree too, as in {target: FILE.py:NAME}
candidates: 7  # columns rolled out: the base's own, then the next best by its values
shortlist: none  # a policy whose values pick those next best columns, instead of the base's
band: null  # points by which a challenger's base value may be below the best
outcome:
  death: null  # added if the game ends; null: the tail's own death value
  tail_weight: 1  # multiplies the tail's value at the horizon
  per_move: 0  # added for each move that did not end the game
  per_missed_move: 0  # added for each move of the horizon that death left unplayed
  worst_weight: 0  # how much the mean of the worst tapes counts in a column's value
  worst_share: 0.25  # the share of the tapes that count as the worst
  expected: auto  # later moves score their expected value; auto: if a learned tail or yours allows it
  played: 1  # with expected: the moves at the start that score their actual points
  fade: 1  # with expected: each further move's weight relative to the one before (lambda)
race:
  rounds: 4  # each doubles the tapes played; between rounds, candidates drop out
  halving: false  # true: keep the better half, but two at least
  confidence: 0.85  # drop any column that this bound puts behind the leader
  margin: 300  # also drop a column that could lead by at most these points
  target: ""  # FILE.py:NAME, of your own function that says which columns play on
  args: {}  # keywords for that function
  data: []  # files beside it that it reads, to be hashed and saved with it
  policies: {}  # more keywords for it, each a policy
switch:
  rule: bound  # bound: by the paired gain's lower bound; mean: by the best mean; python: by target
  confidence: 0.8  # the one-sided confidence of the bound
  best_of_several: false  # true: the confidence holds for all challengers at once
  threshold: 0  # points that the bound, or the mean gain, must exceed
  guards: []  # means that must not be below the base's: survival, clears, reveals
  moves_threshold: null  # the same bound or mean, taken on moves survived, must reach this
  downside: null  # as in {points: 100000, moves: 25, limit: 0.1}: a limit on the share of bad tapes
  finished: false  # true: every rollout of both columns must have ended
  target: ""  # with rule python: FILE.py:NAME, of your own function that picks the column
  args: {}  # keywords for that function
  data: []  # files beside it that it reads, to be hashed and saved with it
  policies: {}  # more keywords for it, each a policy
stages: []  # early stages that eliminate challengers, as in [{tapes: 7, horizon: 2, keep: 3}]
