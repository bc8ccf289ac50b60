# The published "regenerative B0": a tournament over fair D4, confirmed on fresh tapes.
# Means are compared by their totals, in place of a tolerance, and fused arithmetic is presumed.
defaults: [/policy_kind@_here_: rollout, _self_]

base: {policy: fair, depth: 4, arithmetic: fused}
continuation: {policy: fair, depth: 2, arithmetic: fused}
tail: {evaluator: fair, arithmetic: fused}
outcome: {death: -1000000}
stages:
  - tapes: 7
    horizon: 25
    keep: 3
    rank: [survival, clears, return]
    replay: {panel_tag: 0x50524130, reveal_tag: 0x50525256, disc_tag: 0x50525653, termwise: false, stride: 3}
  - horizon: 50
    keep: 1
    switch: {rule: mean, guards: [survival, clears]}
    replay: {panel_tag: 0x50524130, reveal_tag: 0x50525256, disc_tag: 0x50525653, termwise: false}
tapes: 21
horizon: 75
switch: {rule: bound, confidence: 0.95, moves_threshold: 0, guards: [survival, clears, reveals]}
replay: {panel_tag: 0x50524230, reveal_tag: 0x50525256, disc_tag: 0x50525653, termwise: false}
