"""The command that tries the winner of a sweep or a tuning again, alone and on fresh seeds."""

import os
import shlex
from pathlib import Path

from experiments.config.schema import Config, seed_text
from experiments.storage.ledger import Ledger
from experiments.storage.record import results_folder


def confirming_command(winner: Path, config: Config) -> str:
    """Return the command that tests the config file `winner`. Asking again gives the same seeds."""
    folder = results_folder(config.results_dir)
    block = Ledger(folder).hand_out(
        config.all_seeds.games, f"confirming {winner.parent.name}", once=True
    )
    words = ["drop7", "run", str(winner)]
    words += [f"seeds.start={seed_text(block.start)}"]
    if config.tape.rounds:  # fresh tapes of the same kind
        words += ["tape.rounds=[]"]
    if config.baseline and not config.gate:
        words += ["gate=better_adjusted" if config.luck_adjust else "gate=better"]
    if folder != results_folder("results"):
        words += [f"results_dir={folder}"]
    if config.workers:
        words += [f"workers={config.workers}"]
    if config.backend.address:
        words += [f"backend={config.backend.kind}", f"backend.address={config.backend.address}"]
    if not config.tracking.enabled:
        words += ["tracking.enabled=false"]
    elif config.tracking.uri and "@" not in config.tracking.uri:  # no password goes into a log
        words += [f"tracking.uri={config.tracking.uri}"]
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    """Safe both to print and to paste: a control character is spelt out, in `$'...'`."""
    if word.isprintable():
        return shlex.quote(word)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"
