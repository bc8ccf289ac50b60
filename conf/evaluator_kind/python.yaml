# Which class holds the settings of an evaluator that builds on this file.
kind: python
