# Fair search with any evaluator as its leaf, such as one of your own.
defaults: [/policy_kind@_here_: search, _self_]

evaluator: fair
depth: 1  # drops searched, the first included
strata: 7  # samples of the next disc at every node, spread evenly over 1 to 7
reveal_samples: 1  # samples of the reveals for each of those
independent_reveals: false  # true: more reveal_samples converge on the true mean
