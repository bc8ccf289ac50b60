# Your own evaluator, from a Python file. It runs that file's code.
defaults: [/evaluator_kind@_here_: python, _self_]

target: ""  # FILE.py:NAME, of an Evaluator class or a function from one Position to its value
args: {}  # keywords for it, as in args.weight=2
data: []  # files beside it that it reads, to be hashed and saved with it
policies: {}  # more keywords for it, each a policy, as in policies.guide=fair
death_value: null  # what a finished game is worth; default: the class's own
