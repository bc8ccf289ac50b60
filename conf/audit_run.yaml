# Where `drop7 audit RUN` differs from audit.yaml.
defaults: [audit, _self_]

candidate: none  # the moves that the run played
seeds: {start: 0x22000000, games: 100000}  # the most of its games that are drawn from
tracking: {enabled: true, uri: null, experiment: drop7 audits}
