# Fair search: expectimax over stratified chance, with the fair leaf. Depth 4 is the field's reference.
defaults: [/policy_kind@_here_: fair, _self_]

depth: 4  # drops searched, the first included
strata: 5  # scenarios for the next disc, at every node
reveal_samples: 1  # scenarios for the reveals, for each stratum
arithmetic: plain  # fused: round the leaf as some published builds did
