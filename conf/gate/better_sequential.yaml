# Better than the baseline, stopping as soon as that is decided. seeds.games is the most it plays.
name: better_sequential
conditions:
  - paired.lower > 0
sequential:
  first_look: 32
