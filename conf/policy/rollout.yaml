# The rollout policy in its plain form, made for sweeping.
defaults: [/policy_kind@_here_: rollout, _self_]

base: learned_v1  # proposes the column to beat; none needs switch.rule=mean
continuation: learned_v1  # plays on after the candidate move
tail: learned_v1  # values the position at the horizon; none: points alone
tapes: 49  # imagined futures, shared by all candidates
block: 49  # the most tapes that are stratified together: 1, 7, 49 or 343
reveals: hidden  # a value lies under each gray disc; ordered: matched by their order in a move
salt: 0  # another salt gives independent tapes
horizon: 3  # moves in a rollout, the candidate's included
trigger: 0  # roll out only when some column is at least this high
candidates: 7  # the base's column, then the next best by its values
shortlist: none  # another policy, whose values pick those next best
band: null  # how far below the base's best value a challenger may be
outcome:
  death: null  # default: the tail's own death value
  tail_weight: 1
  per_move: 0  # added for each move that did not end the game
  per_missed_move: 0  # added for each move of the horizon that death left unplayed
  worst_weight: 0  # on the mean of the worst tapes, in place of the mean of all
  worst_share: 0.25  # of the tapes
  expected: null  # count later moves at their expected value; null: if a learned tail allows it
  played: 1  # moves that count as they came, before that
  fade: 1  # each further expected move's weight against the one before
race:
  rounds: 4  # each doubles the tapes played; between rounds, candidates drop out
  halving: false  # true: keep the better half, but two at least
  confidence: 0.85  # drop any column that this bound puts behind the leader
  margin: 300  # or that could lead by no more than these points
switch:
  rule: bound  # bound: by the lower bound of the paired gain; mean: by the best mean
  confidence: 0.8  # one-sided, of the bound
  best_of_several: false  # true: the confidence holds for all challengers at once
  threshold: 0  # points that the bound, or the mean gain, must exceed
  guards: []  # of survival, clears, reveals: means that must not fall
  moves_threshold: null  # moves that the same bound or mean must reach for lifetime
  downside: null  # as in {points: 100000, moves: 25, limit: 0.1}: a limit on the share of bad tapes
  finished: false  # true: every rollout of both columns must have ended
stages: []  # earlier passes that eliminate, as in [{tapes: 7, horizon: 2, keep: 3}]
