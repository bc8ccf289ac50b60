# A trivial baseline: any legal column, picked by a hash of the position.
defaults: [/policy_kind@_here_: random, _self_]

salt: 0  # another salt gives another random policy
