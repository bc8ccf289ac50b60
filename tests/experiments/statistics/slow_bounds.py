"""The bounds that a run should have, found slowly by solving Hall's equation with SciPy."""

from scipy import optimize, stats


def slow_bounds(values, variants=1, confidence=0.95):
    games, level = len(values), 1 - (1 - confidence) / variants
    student = stats.t.ppf(level, games - 1) / games**0.5
    doubt = (6 / games) ** 0.5 * stats.norm.ppf(level) / stats.norm.ppf(0.95)

    def margin(skew):
        shift = skew / (6 * games)
        if skew * (student - shift) < -9 / 8:  # past the solution's peak
            return 4 * (student - shift)
        hall = optimize.brentq(
            lambda w: w + skew * w**2 / 3 + skew**2 * w**3 / 27 + shift - student, -99, 99
        )
        return max(student, hall)

    mean, sd, skew = stats.tmean(values), stats.tstd(values), stats.skew(values)
    return mean - sd * margin(skew - doubt), mean + sd * margin(-skew - doubt)
