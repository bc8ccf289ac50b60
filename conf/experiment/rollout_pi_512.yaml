# Does public rollout policy iteration beat fair D1, and by how much?
candidate: rollout_pi
baseline: {policy: fair, depth: 1, arithmetic: fused}
seeds: {start: 0x11110000, games: 512}
luck_adjust: true
luck: {discs: 0.15, reveals: 0.22, baseline: 1.6}
gate: better_adjusted
