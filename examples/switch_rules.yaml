# A sweep of your own: how sure should a rollout be before it overrules its base policy?
name: switch rules
candidate: {policy: rollout, tapes: 28, horizon: 3}
baseline: learned
seeds: {start: 0x10040000, games: 32}
luck_adjust: true
gate: better_adjusted
sweep:
  candidate.switch.confidence: [0.5, 0.8, 0.95]
