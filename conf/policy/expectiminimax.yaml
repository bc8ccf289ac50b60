# Minimax in which the reveals stay chance, and the adversary then picks any next disc.
defaults: [minimax, _self_]

adversary: disc
depth: 2
strata: 7
