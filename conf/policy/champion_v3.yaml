# Rollouts over the strongest value network, within the cost of champion_v2.
# The second move samples its reveals 98 times, and the later ones 14 times.
defaults: [champion_v2, _self_]

base: learned_v3
continuation: learned_v3
second_move: {policy: learned_v3, reveal_samples: 14}
tail: learned_v3
tapes: 896
outcome: {played: 1, fade: 0.9}
race: {rounds: 7}
