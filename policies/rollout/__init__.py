"""The rollout policy: try each column on the same imagined futures, and switch if one is better.

A *base policy* proposes a column. One decision then takes five steps, each with a file of its own:

1. `candidates`: choose the *challengers*, the columns that are compared with the base's.
2. `tapes`: imagine futures. A *tape* fixes the discs to come and the values that gray discs
   reveal. All candidates get the same tapes (common random numbers), so that a difference
   between two columns is due to the columns and not to luck.
3. `outcomes`: play one *rollout* for each candidate and tape. The candidate is dropped, a
   *continuation* policy plays on to the *horizon*, and a *tail* evaluator values what is left.
   A slower policy may make the second move, where many tapes share each position.
4. `policies.bounds`: subtract the base's return from a challenger's, tape by tape, and take a
   lower confidence bound on the mean of those paired differences.
5. `switching`: play the challenger with the best bound if that is above zero, and otherwise keep
   the base's column.

`rollout` joins the steps, and is the place to start reading. The other files refine them:

- `stage`: steps 2 to 5 make one *stage*. Cheap early stages may eliminate challengers first.
- `racing`: a stage plays its tapes in rounds, and stops playing columns that are clearly behind.
- `stratification`: tapes come in blocks that hold every next disc equally often.
- `gains`: each column's gain and its standard error, for the reasons of a decision.
- `user_rules`: a user's functions in place of the trigger, the race's rule or the switch rule.
- `quirks`: all that only serves to replay a published program bit for bit.
- `settings` and `setting_groups`: every setting. Each named variant in `conf/policy/` is one
  choice of them.

Tables are indexed [position, column] or [position, column, tape], by the column of the real board.
"""
