# Fair search with any evaluator as its leaf, such as one of your own.
defaults: [/policy_kind@_here_: search, _self_]

evaluator: fair
depth: 1  # drops searched, the first included
strata: 7  # scenarios for the next disc, at every node
reveal_samples: 1  # scenarios for the reveals, for each stratum
