# Where `drop7 audit` differs from config.yaml. docs/laboratory.md explains every setting.
defaults: [config, _self_]

candidate: rollout  # none: the moves that audit.run or audit.table has
baseline: none  # none: the candidate's base, or else its continuation, or else audit.player
seeds: {start: 0x22000000, games: 256}  # the games that the positions are drawn from
audit:
  positions: 2000
  player: learned_v1  # whose games they are
  run: null  # or the folder of a saved run, whose games they are
  arm: candidate  # of that run
  table: null  # or a CSV or Parquet file of positions
  last: null  # only so many moves at the end of each game
  judge:  # a rollout policy, which values the columns
    policy: judge
    # auto: a match for the audited policies' networks. It plans the second move if one of them does
    continuation: {policy: learned_v1, label: auto}
    second_move: {policy: learned_v1, label: auto}
    tail: {evaluator: learned_v1, label: auto}
  scope: all  # switches: judge only the chosen columns, where the policies differ
tracking: {enabled: true, uri: null, experiment: drop7 audits}
