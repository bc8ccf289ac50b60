# Which class holds the settings of a method that builds on this file.
kind: expert
