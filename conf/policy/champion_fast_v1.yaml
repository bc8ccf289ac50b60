# Rollouts over the value network, within 5 ms a move. Every column starts on 7 tapes.
defaults: [/policy_kind@_here_: rollout, _self_]

base: learned_v1
continuation: learned_v1
tail: learned_v1
tapes: 56
block: 7
reveals: hidden
horizon: 4
outcome: {expected: true, played: 1, fade: 0.7}
race: {rounds: 4, halving: false, confidence: 0.8, margin: 300}
switch: {rule: mean}
