# The judge of `drop7 audit`: every column plays every tape, as far as any champion looks.
defaults: [/policy_kind@_here_: rollout, _self_]

base: none
continuation: learned_v1
tail: learned_v1
tapes: 98
block: 49
reveals: hidden
horizon: 7
outcome: {expected: auto, played: 3}
switch: {rule: mean}
