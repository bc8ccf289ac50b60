# The published rollout veto, as retested: fair D4, overruled when a challenger passes four tests.
defaults: [/policy_kind@_here_: rollout, _self_]

base: {policy: fair, depth: 4}
continuation: {policy: fair, depth: 2}
tail: fair
tapes: 7
horizon: 25
trigger: 4
candidates: 7
band: 17000
outcome: {death: -1000000, tail_weight: 1}
switch: {rule: bound, confidence: 0.975, threshold: 0, guards: [survival, clears]}
replay: {panel_tag: 0x44325254, reveal_tag: 0x44325256, disc_tag: 0x44325653, tie_frame: real}
