# The strongest policy within 5 ms a move.
defaults: [champion_fast_v3]
