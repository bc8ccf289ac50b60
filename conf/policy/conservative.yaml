# A base policy, overruled on an ensemble's lower bound. It plays `drop7 train method=conservative`.
defaults: [/policy_kind@_here_: conservative, _self_]

model: ensemble_v1
base: {policy: fair, depth: 1}
confidence: 0.975  # one-sided, over the members
threshold: 0  # points that the bound must exceed
