# The rollout policy in its plain form, made for sweeping.
defaults: [/policy_kind@_here_: rollout, _self_]

base: {policy: fair, depth: 1}  # proposes the column to beat; none needs switch.rule=mean
continuation: {policy: fair, depth: 1}  # plays on after the candidate move
tail: fair  # values the position at the horizon; none: points alone
tapes: 49  # imagined futures, shared by all candidates
horizon: 4  # moves in a rollout, the candidate's included
trigger: 0  # roll out only when some column is at least this high
candidates: 7  # the base's column, then the next best by its values
band: null  # how far below the base's best value a challenger may be
outcome:
  death: null  # default: the tail's own death value
  tail_weight: 1
switch:
  rule: bound  # bound: by the lower bound of the paired gain; mean: by the best mean
  confidence: 0.95  # one-sided, of the bound
  threshold: 0  # points that the bound, or the mean gain, must exceed
  guards: []  # of survival, clears, reveals: means that must not fall
