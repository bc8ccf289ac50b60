"""What every policy of conf/ promises."""

import numpy as np
import pytest

from drop7 import Position, Positions
from experiments.config.catalogue import names
from tests.samples import RULES, shipped

pytestmark = pytest.mark.slow

# Late in a game, where even rollouts to its end are short: a mirrored board, full columns, a
# forced move and a lost position among them.
BATCH = Positions.of(
    [
        Position.parse(text)
        for text in (
            "0000000/6000001/5100092/9960598/8898888/8888888/8888888 disc 3 countdown 4",
            "0000000/1000006/2900015/8950699/8888988/8888888/8888888 disc 3 countdown 4",
            "8800888/8800888/8800888/8899888/8888888/8888888/8888888 disc 5 countdown 5",
            "8888880/8888888/8888888/8888888/8888888/8888888/8888888 disc 2 countdown 2",
            "8000000/8000000/8000000/8000000/8000000/8010900/8888888 disc 6 countdown 1",
        )
    ]
)


@pytest.mark.parametrize("name", names("policy"))
def test_a_policy_plays_legally_and_alike_again_alone_or_in_a_batch(name):
    settings = shipped(name)
    policy, untouched = settings.build(RULES), BATCH.packed.copy()
    columns = policy.choose(BATCH)
    assert BATCH.legal[np.arange(len(BATCH)), columns].all()
    assert np.array_equal(policy.decide(BATCH, reasons=True).columns, columns)
    fresh = settings.build(RULES)
    alone = {row: fresh.choose(BATCH[row : row + 1])[0] for row in reversed(range(len(BATCH)))}
    assert alone == dict(enumerate(columns))
    assert np.array_equal(BATCH.packed, untouched)
