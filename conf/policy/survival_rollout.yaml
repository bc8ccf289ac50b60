# The published "public survival rollout": a longer rollout_pi that is paid for each move it lives.
defaults: [rollout_pi, _self_]

tapes: 31
horizon: 100
outcome: {per_move: 3400}
replay: {panel_tag: 0x53524f54, reveal_tag: 0x5352564c, disc_tag: 0x53564953, termwise: false}
