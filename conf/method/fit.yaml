# Supervised learning from a table of decisions, such as `drop7 export` writes.
defaults: [/method_kind@_here_: fit, _self_]

data: ""  # the table: a Parquet or CSV file, or a folder of parts
target: null  # values or return; null: values, if the table has them on the scale of its returns
held_out: 0.1  # the share of the games that are only scored, and never learned from
epochs: 8  # how often a row is learned from, on average
samples: 1_000_000_000  # at most, over all laps
shards: 2  # a round draws `games` times `moves` rows in each of `shards` tasks
games: 256
moves: 1
batch: 256
