# An outside program that speaks D7P. docs/interop.md explains it.
defaults: [/policy_kind@_here_: d7p, _self_]

command: []  # required: a list of words, or text that is split as a shell would. No shell runs it
version: null  # games are reused only if this is given; change it whenever the program changes
time_limit: 30  # seconds for each move; running over fails the run
start_limit: 300  # seconds for the handshake
