# The leaf of fair search.
defaults: [/evaluator_kind@_here_: fair, _self_]

arithmetic: plain  # fused: round as some published builds did
