# A base policy, overruled where an ensemble's lower bound says that another column is better.
# `drop7 train method=conservative` trains such an ensemble.
defaults: [/policy_kind@_here_: conservative, _self_]

model: ensemble_v1
base: {policy: fair, depth: 1}
confidence: 0.975  # the one-sided confidence of the bound, over the ensemble's networks
threshold: 0  # points that the bound must exceed
