# A floor: any legal column, picked by a hash of the position.
defaults: [/policy_kind@_here_: random, _self_]

salt: 0  # another salt is another random player
