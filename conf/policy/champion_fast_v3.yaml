# Rollouts over the strongest value network, within the cost of champion_fast_v2 at its release.
# The second move samples its reveals 28 times, and the later ones 7 times.
defaults: [champion_fast_v2, _self_]

base: {policy: learned_v3, reveal_samples: 1}
continuation: {policy: learned_v3, reveal_samples: 1}
second_move: {policy: learned_v3, reveal_samples: 4}
tail: learned_v3
outcome: {fade: 0.79}
race: {confidence: 0.855}
