# The published "terminal policy iteration": fair D1, overruled on a clear gain in whole games.
# Its bounds differ from the program's only in the quantile's fifth digit and in exact ties.
defaults: [/policy_kind@_here_: rollout, _self_]

base: {policy: fair, depth: 1, arithmetic: fused}
continuation: {policy: fair, depth: 1, arithmetic: fused}
tail: {evaluator: fair, arithmetic: fused}
tapes: 255
horizon: 200
outcome: {death: 0}
switch:  # the strictest of its four levels, which is the one that was played
  rule: bound
  confidence: 0.99
  threshold: 10000
  moves_threshold: 2
  downside: {points: 100000, moves: 25, limit: 0.1}
replay: {panel_tag: 0x54444550, reveal_tag: 0x5452564c, disc_tag: 0x54564953, tie_frame: real}
