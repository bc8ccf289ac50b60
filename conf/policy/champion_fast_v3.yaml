# Rollouts over the strongest value network, at the cost that champion_fast_v2 had when released.
defaults: [champion_fast_v2, _self_]

base: {policy: learned_v3, reveal_samples: 1}
continuation: {policy: learned_v3, reveal_samples: 1}
second_move: {policy: learned_v3, reveal_samples: 6}
tail: learned_v3
tapes: 84
horizon: 3
outcome: {expected: true, played: 1, fade: 0.85}
race: {rounds: 5, halving: false, confidence: 0.9, margin: 1000}
