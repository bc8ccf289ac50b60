# The published continuation and comparator of play_it_out: fair D1 on one sample of chance.
defaults: [search, _self_]

evaluator: {evaluator: fair, arithmetic: fused}
strata: 1
turn_leaves: false
