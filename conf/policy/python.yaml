# Your own policy, from a Python file. It runs that file's code.
defaults: [/policy_kind@_here_: python, _self_]

target: ""  # FILE.py:NAME, of a Policy class or a function from one Position to a column or 7 values
args: {}  # keywords for it, as in args.weight=2
data: []  # files beside it that it reads, to be hashed and saved with it
policies: {}  # more keywords for it, each a policy, as in policies.guide=fair
