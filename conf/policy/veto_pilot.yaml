# The veto as first piloted. Its band is the level bonus of that time: use rules.level_bonus=7000.
defaults: [veto, _self_]

band: 7000
