# Rollouts that plan their second move, within three times the cost of champion_v2.
# Greedy rollouts choose first, and the best three columns are rolled out again if they are close.
defaults: [champion_fast_v3, _self_]

base:
  policy: champion_fast_v3
  label: greedy_rollout
  base: none
  second_move: {reveal_samples: 14}
  tapes: 896
  horizon: 6
  outcome: {played: 1, fade: 0.9}
  race: {rounds: 7, confidence: 0.98, margin: 200}
second_move:
  policy: champion_fast_v3
  label: small_rollout
  base: none
  second_move: {reveal_samples: 4}
  tapes: 56
  horizon: 3
  outcome: {fade: 0.9}
  race: {rounds: 4, confidence: 0.88, margin: 1200}
candidates: 3
band: 2500
salt: 1
tapes: 784
horizon: 7
outcome: {played: 2, fade: 0.9}
race: {rounds: 5, confidence: 0.93, margin: 300}
