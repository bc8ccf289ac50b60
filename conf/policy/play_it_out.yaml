# The published "playing the game out", at its best setting. It ran with rules.level_bonus=7000.
defaults: [rollout_pi, _self_]

continuation: single_sample
tapes: 7
horizon: 16  # 8 and 24 were tried too
outcome: {tail_weight: 0}  # and 0.25
replay: {panel_tag: 0x46525450, reveal_tag: 0x4652564c, disc_tag: 0x46564953, termwise: false}
