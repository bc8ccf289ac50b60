# Rollouts that plan their second move, against their own base, which does not. It takes about three hours of CPU.
# The base chooses first, and its best three columns are rolled out again if they are close.
candidate:
  policy: champion_fast_v3
  label: planner
  base:
    policy: champion_fast_v3
    label: greedy_rollout
    base: none
    second_move: {reveal_samples: 14}
    tapes: 896
    horizon: 6
    outcome: {fade: 0.9}
    race: {rounds: 7, confidence: 0.98, margin: 200}
  second_move:
    policy: champion_fast_v3
    label: small_rollout
    base: none
    tapes: 56
    outcome: {fade: 0.9}
    race: {rounds: 4, confidence: 0.88, margin: 1200}
  candidates: 3
  band: 2500
  salt: 1
  tapes: 784
  horizon: 7
  outcome: {played: 2, fade: 0.9}
  race: {rounds: 5, confidence: 0.93, margin: 300}
baseline: ${candidate.base}
seeds: {start: 0x11420000, games: 512}
luck_adjust: true
luck: {model: value_v3}
gate: better_adjusted
