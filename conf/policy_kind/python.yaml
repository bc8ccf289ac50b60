# Which class holds the settings of a policy that builds on this file.
kind: python
