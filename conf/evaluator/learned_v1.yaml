# A value network: the points still to come. model=PATH takes one from `drop7 train`.
defaults: [/evaluator_kind@_here_: learned, _self_]

model: value_v1
