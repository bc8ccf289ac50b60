# A cheap rollout policy.
defaults: [rollout, _self_]

tapes: 14
horizon: 2
