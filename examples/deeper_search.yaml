# An experiment of your own, with its own gate. Run it with: drop7 run examples/deeper_search.yaml
name: deeper search
candidate: {policy: fair, depth: 2}
baseline: {policy: fair, depth: 1}
seeds: {start: 0x10030000, games: 128}
gate:
  name: deeper-is-better
  conditions: [paired.lower > 0, candidate.mean_moves >= baseline.mean_moves]
