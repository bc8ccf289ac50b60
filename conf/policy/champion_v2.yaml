# Rollouts over the wide value network, within five times the cost of champion_v1.
defaults: [champion_fast_v2, _self_]

tapes: 1792
horizon: 6
outcome: {expected: true, played: 2, fade: 0.85}
race: {rounds: 8, halving: false, confidence: 0.98, margin: 200}
