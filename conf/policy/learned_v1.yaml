# Fair search with a value network as its leaf. model=PATH takes one from `drop7 train`.
defaults: [/policy_kind@_here_: learned, _self_]

model: value_v1
depth: 1  # drops searched, the first included
strata: 7  # scenarios at every node; 7 is exact for a single reveal
reveal_samples: 1  # scenarios for the reveals, for each stratum
independent_reveals: false  # true: more reveal_samples converge on the true mean
