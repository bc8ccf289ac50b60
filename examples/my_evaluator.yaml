# Search over an evaluator of your own. Run it with: drop7 run examples/my_evaluator.yaml
name: low board
candidate:
  policy: search
  depth: 2
  evaluator: {evaluator: python, target: "my_evaluator.py:LowBoard", args: {weight: 100}}
baseline: {policy: fair, depth: 1}
seeds: {start: 0x10050000, games: 32}
