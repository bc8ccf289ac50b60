# Is luck adjustment unbiased for a policy that it was not fitted to?
candidate: {policy: fair, depth: 1}
baseline: none
seeds: {start: 0x11050000, games: 20000}
luck_adjust: true
luck: {discs: 0.8, reveals: 0.85}
gate:
  name: luck-is-unbiased
  conditions: [candidate.adjusted.luck_lower < 0, candidate.adjusted.luck_upper > 0]
