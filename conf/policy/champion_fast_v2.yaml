# Rollouts over the wide value network, within twice the cost of champion_fast_v1.
defaults: [champion_fast_v1, _self_]

base: learned_v2
continuation: learned_v2
tail: learned_v2
tapes: 84
horizon: 3
outcome: {expected: true, played: 1, fade: 0.76}
race: {rounds: 6, halving: false, confidence: 0.84, margin: 600}
