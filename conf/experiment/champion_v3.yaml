# The third champion against the second. It takes about four hours of CPU.
# It is the second design to try this gate. The first is the candidate in planning.yaml.
# Whatever the verdict, it becomes the champion only if paired.adjusted.lower is above 0.
candidate: champion_v3
baseline: champion_v2
seeds: {start: 0x11430000, games: 1024}
luck_adjust: true
luck: {model: value_v3}
gate: champion_v3
