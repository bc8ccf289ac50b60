# A first experiment: does one step of rollout improve on fair D1?
candidate: {policy: rollout, tapes: 49, horizon: 4}
baseline: {policy: fair, depth: 1}
seeds: {start: 0x10010000, games: 64}
gate: better
