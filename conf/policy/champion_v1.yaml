# Rollouts over the value network, within 100 ms a move. Every column starts on 14 tapes.
defaults: [champion_fast_v1, _self_]

tapes: 896
horizon: 6
outcome: {expected: true, played: 2, fade: 0.85}
race: {rounds: 7, halving: false, confidence: 0.95, margin: 200}
