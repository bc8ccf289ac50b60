# The earliest published planner: the best blend of the mean and the worst quarter of 7 rollouts.
# The fair leaf, with its own death value, stands in for the phase leaf, and one stratified block
# for its tapes.
defaults: [/policy_kind@_here_: rollout, _self_]

base: none
continuation: {policy: fair, depth: 1, strata: 1}
tail: fair
tapes: 7
block: 7
horizon: 25
outcome: {death: -250000, per_missed_move: -15000, worst_weight: 0.35, worst_share: 0.25}
switch: {rule: mean}
