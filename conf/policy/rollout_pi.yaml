# The published "public rollout policy iteration": the best mean of long fair D1 rollouts.
defaults: [/policy_kind@_here_: rollout, _self_]

base: none
continuation: {policy: fair, depth: 1, arithmetic: fused}
tail: {evaluator: fair, arithmetic: fused}
tapes: 15
horizon: 50
trigger: 0
candidates: 7
outcome: {death: -1000000, tail_weight: 1}
switch: {rule: mean}
replay: {panel_tag: 0x50525049, reveal_tag: 0x50525256, disc_tag: 0x50525653, tie_frame: canonical}
