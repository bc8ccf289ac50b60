# A trivial baseline: the legal column nearest the centre.
defaults: [/policy_kind@_here_: centre, _self_]
