"""The million-point protocol of drop7-bench: qualify, then protected seeds, then the final ones.

A stage is opened by freezing its run, so the ledger holds the whole state.
"""

from collections.abc import Callable
from typing import NoReturn

from drop7 import Rules, SettingError
from experiments.config.schema import Config, seed_text
from experiments.gates.gate import Gate
from experiments.seeds import FINAL, PROTECTED, SeedBlock, refuse_reserved, reserved_range
from experiments.storage.fingerprint import Fingerprint, may_reuse
from experiments.storage.ledger import Attempt, Ledger
from policies import FairSettings

QUALIFY_GATE, MILLION_GATE = "million_qualify", "million"
STAGE_GAMES = 256
PROTECTED_BLOCKS = 256


def check_stage(
    config: Config,
    candidate: Fingerprint,
    hash_under: Callable[[Gate], str],
    ledger: Ledger,
    *,
    swept: bool,
    reproducing: bool,
) -> None:
    """Refuse reserved seeds, and a qualifying run, unless this is the protocol's next step."""
    block = config.all_seeds.block
    gate = config.gate.name if config.gate else None
    reserved = reserved_range(block)
    if not reserved and (gate != QUALIFY_GATE or reproducing):
        return
    if reserved and gate != MILLION_GATE:
        refuse_reserved(block.start, block.games, setting="seeds.start")
    _check_terms(config, swept=swept)
    attempts = ledger.attempts()
    run_hash = hash_under(config.gate) if config.gate else None
    if any(each.hash == run_hash for each in attempts):
        return  # the very run that opened these seeds, so it can show nothing new
    if reproducing:
        _refuse(
            f"{block} are reserved seeds, and a reproduction opens none; it needs the results_dir "
            "whose ledger opened them for this run, and the same code"
        )
    if reserved == FINAL:
        _check_final(block, candidate, attempts, ledger)
    elif reserved:
        _check_protected(block, candidate, attempts, ledger)
    elif not ledger.is_fresh(block):
        _refuse(
            f"gate {QUALIFY_GATE} needs fresh seeds, and {block} are not; "
            f"`drop7 seeds --fresh {STAGE_GAMES}` hands out a block"
        )


def next_block(reserved: SeedBlock, ledger: Ledger) -> SeedBlock | None:
    """The lowest unread block of the protected or the final seeds, if one is left."""
    read = [use.block.stop for use in ledger.seed_uses() if use.block.overlaps(reserved)]
    start = max(read, default=reserved.start)
    start += -start % STAGE_GAMES
    blocks = PROTECTED_BLOCKS if reserved == PROTECTED else 1
    return SeedBlock(start, STAGE_GAMES) if start < reserved.start + blocks * STAGE_GAMES else None


def _check_terms(config: Config, *, swept: bool) -> None:
    terms = (
        ("sweep", not swept, "is one run, and no sweep"),
        ("seeds.games", config.seeds.games == STAGE_GAMES, f"has {STAGE_GAMES} games"),
        ("baseline_factor", config.baseline_factor == 1, "plays both arms on the same seeds"),
        ("rules", config.rules == Rules(), "is played under the default rules"),
        ("tape", config.tape.kind == "seeded", "is played on seeded tapes"),
        # Any other baseline would be a second candidate, reading the seeds unjudged.
        ("baseline", config.baseline in (None, FairSettings()), "takes baseline=fair or none"),
        ("candidate", may_reuse(config.candidate), "needs a policy whose code drop7 can hash"),
    )
    for setting, met, need in terms:
        if not met:
            raise SettingError(setting, f"a stage of the million-point protocol {need}")


def _check_protected(
    block: SeedBlock, candidate: Fingerprint, attempts: list[Attempt], ledger: Ledger
) -> None:
    for each in attempts:
        # By its settings too, so that editing a comment does not make a rejected candidate new.
        rejected = each.player == candidate.player and each.verdict != "pass"
        if each.block.overlaps(PROTECTED) and (rejected or each.candidate == candidate.games):
            _refuse(
                f"this candidate has had its protected block, {each.block} "
                f"({each.verdict or 'unfinished: the same command carries on'}), and gets no other"
            )
    if not any(each.gate_name == QUALIFY_GATE for each in _passes(candidate, attempts)):
        _refuse(
            f"protected seeds open only for a candidate that has passed gate={QUALIFY_GATE}, "
            "preregistered and with the same code, in this results_dir"
        )
    _check_next(block, PROTECTED, ledger)


def _check_final(
    block: SeedBlock, candidate: Fingerprint, attempts: list[Attempt], ledger: Ledger
) -> None:
    _check_next(block, FINAL, ledger)
    if not any(each.block.overlaps(PROTECTED) for each in _passes(candidate, attempts)):
        _refuse(
            "the final seeds open only for a candidate that has passed on a protected block, "
            "with the same code, in this results_dir"
        )


def _check_next(block: SeedBlock, reserved: SeedBlock, ledger: Ledger) -> None:
    unread = next_block(reserved, ledger)
    if unread is None:
        _refuse(f"the {reserved.role} seeds have been used, and never open again")
    if block != unread:
        _refuse(f"the next unread {reserved.role} block starts at {seed_text(unread.start)}")


def _passes(candidate: Fingerprint, attempts: list[Attempt]) -> list[Attempt]:
    own = (each for each in attempts if each.candidate == candidate.games)
    return [each for each in own if each.verdict == "pass" and each.preregistered]


def _refuse(problem: str) -> NoReturn:
    raise SettingError("seeds.start", problem)
