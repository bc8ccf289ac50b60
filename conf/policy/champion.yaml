# The strongest policy within 100 ms a move.
defaults: [champion_v3]
