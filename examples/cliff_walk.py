"""Rollout policy iteration on a game small enough to solve exactly: python examples/cliff_walk.py

    cliff | 0 | 1 | 2 | goal

A walker starts in cell 0, sees the weather, and steps left, steps right or waits. Unless it waited,
a gust may then push it two cells left. Many walkers learn side by side, each from its own rollouts:
habits[walker, cell, weather] is the action that each takes.
"""

import numpy as np

from policies import first_best, lower_bound, tape_mean

ACTIONS, STEPS = np.array(["right", "wait", "left"]), np.array([1, 0, -1])
GUSTS, CHANGE = np.array([0.1, 0.6]), 0.3  # chances: of a gust in calm and storm; of new weather
GOAL, CLIFF, TURN, HORIZON = 100, -100, -2, 30  # points, and the turns that count
TAPES, CONFIDENCE, LAPS, WALKERS = 32, 0.95, 4, 100
WALKER, CELL, WEATHER, ACTION = np.indices((WALKERS, 3, 2, 3))  # every action in every state
ALWAYS_RIGHT = np.zeros((WALKERS, 3, 2), int)


def turn(cell, action, gust):
    """Take one turn. Return its points, whether the walk goes on, and the cell it goes on from."""
    step = STEPS[action]
    cell = cell + step - 2 * (gust & (step != 0))
    return TURN + GOAL * (cell > 2) + CLIFF * (cell < 0), (cell >= 0) & (cell <= 2), cell.clip(0, 2)


def held(values, habits):
    """Pick from values[walker, cell, weather, action] those of the habits' own actions."""
    return values[WALKER[..., 0], CELL[..., 0], WEATHER[..., 0], habits]


def exact(habits=None):
    """Compute each action's exact value if the habit, or else the best play, follows it."""
    values = np.zeros(CELL.shape)
    for _ in range(HORIZON):
        later = values.max(axis=3) if habits is None else held(values, habits)
        later, values = (1 - CHANGE) * later + CHANGE * later[..., ::-1], 0
        for gust, chance in (True, GUSTS[WEATHER]), (False, 1 - GUSTS[WEATHER]):
            points, goes_on, cell = turn(CELL, ACTION, gust)
            values = values + chance * (points + goes_on * later[WALKER, cell, WEATHER])
    return values


def rollouts(habits, rng, shared):
    """Take each action and then follow the habit: returns[walker, cell, weather, action, tape].

    A tape has the weather of each turn and the gust of each step, so waiting skips no gust.
    """
    gusts, changes = rng.random((2, WALKERS, 3, TAPES, HORIZON))
    returns = np.zeros((*CELL.shape, TAPES))
    live = np.arange(returns.size)
    walker, cell, weather, action, tape = np.unravel_index(live, returns.shape)
    source, steps = action * (not shared), np.zeros_like(live)  # shared: all read action 0's tapes
    for time in range(HORIZON):
        gust = gusts[walker, source, tape, steps] < GUSTS[weather]
        points, goes_on, cell = turn(cell, action, gust)
        returns.reshape(-1)[live] += points
        steps = steps + (STEPS[action] != 0)
        weather = weather ^ (changes[walker, source, tape, time] < CHANGE)
        walks = live, walker, source, tape, steps, cell, weather
        live, walker, source, tape, steps, cell, weather = (each[goes_on] for each in walks)
        action = habits[walker, cell, weather]
    return returns


def learn(shared, bound):
    """Yield each lap's new habits, the true gains of its switches, and its estimates' error."""
    habits, rng = ALWAYS_RIGHT, np.random.default_rng(0)
    for _ in range(LAPS):
        returns = rollouts(habits, rng, shared)
        paired = returns - held(returns, habits)[..., None, :]
        gains = lower_bound(paired, CONFIDENCE) if bound else tape_mean(paired)
        best = first_best(gains.reshape(-1, 3), ACTION.reshape(-1, 3)).reshape(habits.shape)

        values = exact(habits)
        true_gains = values - held(values, habits)[..., None]
        errors = (tape_mean(paired) - true_gains)[habits[..., None] != ACTION]
        habits = np.where(held(gains, best) > 0, best, habits)
        yield habits, held(true_gains, habits), np.sqrt(np.mean(errors**2))


def worth(habits):
    """Return each walker's exact value of a start in cell 0, averaged over the weather."""
    return held(exact(habits), habits)[:, 0].mean(axis=1)


def show(label, habits, note=""):
    calm, storm = (" ".join(f"{name:5}" for name in names) for names in ACTIONS[habits[0].T])
    print(f"{label:6} {calm}   {storm}  {worth(habits)[0]:5.1f}  {note}".rstrip())


def main():
    ways = [(shared, bound) for bound in (False, True) for shared in (False, True)]
    laps = {way: list(learn(*way)) for way in ways}
    print(f"{'':6} {'calm: cell 0, 1, 2':19} {'storm':18} worth  true gain of each switch")
    show("start", ALWAYS_RIGHT)
    for number, (habits, gains, _) in enumerate(laps[True, True], 1):
        show(f"lap {number}", habits, " ".join(f"{gain:+.1f}" for gain in gains[0].flat if gain))
    show("best", exact().argmax(axis=3))

    print(f"\nMeans of {WALKERS} walkers, over {LAPS} laps of {TAPES} tapes")
    print("gusts     switch by  error in lap 1  good switches  bad switches  worth")
    for (shared, bound), record in laps.items():
        habits, gains, errors = map(np.array, zip(*record, strict=True))
        print(
            f"{'shared' if shared else 'separate':9} {'bound' if bound else 'mean':9}"
            f"{errors[0]:16.1f}{(gains > 0).sum() / WALKERS:15.2f}"
            f"{(gains < 0).sum() / WALKERS:14.2f}{worth(habits[-1]).mean():7.1f}"
        )


if __name__ == "__main__":
    main()
