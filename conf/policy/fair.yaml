# Fair search: expectimax over stratified chance, with the fair leaf. Depth 4 is drop7-bench's reference.
defaults: [/policy_kind@_here_: fair, _self_]

depth: 4  # drops searched, the first included
strata: 5  # samples of the next disc at every node, spread evenly over 1 to 7
reveal_samples: 1  # samples of the reveals for each of those
arithmetic: plain  # fused: round the leaf as some published builds did
