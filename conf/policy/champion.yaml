# The strongest policy within about a tenth of a second a move.
defaults: [champion_v3]
