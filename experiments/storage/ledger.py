"""The append-only record of what was played, frozen and judged under one `results_dir`.

| Event      | Says                                                                  |
| frozen     | this gate and plan were fixed, and what had been played by then       |
| judged     | that pair reached a verdict                                           |
| played     | a run with no gate, or a pilot, is about to play these seeds          |
| seen       | a policy with these settings has finished games among these seeds     |
| handed_out | these seeds were given to the user as fresh                           |
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, TypedDict

from filelock import FileLock

from drop7 import SettingError
from experiments.gates.gate import SHIPPED_HASHES, Gate
from experiments.gates.verdict import CANDIDATE_SEEN
from experiments.seeds import TAKEN, SeedBlock, fresh_block, role_of
from experiments.storage.ledger_file import Entry, LedgerFile
from experiments.utils.nested import digest

_ADVICE = "a changed gate needs a new gate.name"


@dataclass(frozen=True, kw_only=True)
class RunPlan:
    """What a run will play. A policy is named by the fingerprint of its stored games."""

    first_seed: int
    games: int
    rules: dict[str, Any]
    candidate: str
    baseline: str | None
    luck: dict[str, Any] | None = None  # its model's hash and its weights, if scores are adjusted
    revision: str | None = None  # tells apart a user's policies that share a fingerprint
    baseline_games: int | None = None  # if they are more than the candidate's
    player: str | None = None  # the candidate's settings alone; implied, so no part of the hash

    def recorded(self) -> dict[str, Any]:
        """Return the plan as the ledger stores and hashes it."""
        optional = "luck", "revision", "baseline_games"
        unused = ["player", *(key for key in optional if not getattr(self, key))]
        return {key: value for key, value in asdict(self).items() if key not in unused}

    def hash_under(self, gate: Gate) -> str:
        """Return the hash that names this plan together with a `gate`."""
        return digest({"gate": gate.hash, "plan": self.recorded()})


@dataclass(frozen=True, kw_only=True)
class Frozen:
    """A gate and a plan, as the ledger first recorded them."""

    gate_name: str
    hash: str
    time: str
    doubt: str | None  # why it is not preregistered, as far as is known yet
    seeds_played: bool  # whether any policy had played them
    stored_chunks: int | None  # the size of the game store; None if the first release froze it
    place: int  # how many entries come before it
    variants: int  # the size of the sweep in which it was first frozen


class Preregistration(TypedDict):
    """The part of a run's summary that the ledger decides."""

    preregistered: bool
    attempt: int | None  # how many runs of its study have tried this gate; None for a reproduction
    frozen: NotRequired[dict[str, str]]  # the hash and the time of its entry


class Attempt(NamedTuple):
    """A frozen run. Its verdict is None until it is judged."""

    hash: str
    gate_name: str
    block: SeedBlock
    candidate: str
    player: str | None
    preregistered: bool
    verdict: str | None


class SeedUse(NamedTuple):
    """A block of seeds that has been played or handed out."""

    block: SeedBlock
    played: bool  # or else only handed out
    time: str  # of its first entry
    notes: list[str]  # what it was for


def check_names(gates: Iterable[Gate]) -> None:
    """Refuse a name that stands for other conditions in a shipped gate, or in another of these."""
    hashes: dict[str, str] = {}
    for gate in gates:
        if SHIPPED_HASHES.get(gate.name, gate.hash) != gate.hash:
            raise SettingError("gate", f"{gate.name!r} is a shipped gate, and frozen; {_ADVICE}")
        if hashes.setdefault(gate.name, gate.hash) != gate.hash:
            raise SettingError("gate", f"{gate.name!r} names two different gates; {_ADVICE}")


class Ledger:
    """The ledger of one `results_dir`. Commands that run at once can share it."""

    def __init__(self, results_dir: Path) -> None:
        self.path = Path(results_dir) / "ledger.jsonl"
        self._lock = FileLock(self.path.with_suffix(".lock"))
        self._file = LedgerFile(self.path)
        # Indexes, so that a sweep's time grows only in proportion to its variants.
        self._frozen: dict[str, Entry] = {}  # by the run's hash
        self._sizes: dict[str, list[Entry]] = defaultdict(list)  # those alike but for their games
        self._gates: dict[str, Entry] = {}  # the first `frozen` entry of each name
        self._judged: dict[str, dict[str, Entry]] = defaultdict(dict)  # by gate name, then hash
        self._uses: dict[SeedBlock, SeedUse] = {}
        self._played: set[tuple[SeedBlock, str]] = set()
        self._handed_out: dict[str, SeedBlock] = {}  # the latest for each note
        # For each block, the place in the ledger at which each policy's settings first played it.
        self._seen: dict[SeedBlock, dict[str | None, int]] = defaultdict(dict)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Read and then write as one step. It nests, and the outermost flushes to disk."""
        if self._lock.is_locked:
            yield
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._lock:
            try:
                yield
            finally:
                self._file.flush()

    def check(self, gate: Gate) -> None:
        """Refuse a gate whose name already stands for other conditions. Writes nothing."""
        check_names([gate])
        self._read()
        if (entry := self._gates.get(gate.name)) and entry["gate_hash"] != gate.hash:
            terms = {key: value for key, value in entry["gate"].items() if key != "name"}
            raise SettingError(
                "gate", f"{gate.name!r} was frozen at {entry['time']} as {terms}; {_ADVICE}"
            )

    def damage(self) -> str | None:
        """What the ledger has lost and how to carry on, or None if it is whole."""
        self._read()
        if not (losses := self._file.damage):
            return None
        more = f" (and {len(losses) - 1:,} more)" if losses[1:] else ""
        return (
            f"in {self.path}, {losses[0].problem}{more}, so it cannot show what was frozen or "
            "played before. Restore the file from a backup. Until then a new run is preregistered "
            "only with seeds.start=fresh, and a gate that was lost needs a new name"
        )

    def freeze(
        self,
        gate: Gate,
        plan: RunPlan,
        *,
        candidate_has_games: bool,
        seeds_have_games: bool = False,
        stored_chunks: int = 0,
        variants: int = 1,
        study: str | None = None,
        seen_at: Collection[int] = (),
    ) -> Frozen:
        """Record the gate and plan, before the first game. Freezing them again changes nothing.

        Three keywords say what the game store holds: any game of the candidate on these seeds,
        any game of any policy on them, and how many chunks in all. `variants` is the size of the
        run's sweep, and `study` names the runs among which it is an attempt. Neither is hashed, so
        a variant that is run again alone is the same run. `seen_at` has the numbers of games at
        which its saved record was judged, perhaps under another ledger.
        """
        run_hash, block = plan.hash_under(gate), SeedBlock(plan.first_seed, plan.games)
        with self.locked():
            self.check(gate)
            if run_hash not in self._frozen:
                overlapping = [each for seen, each in self._seen.items() if seen.overlaps(block)]
                seen = candidate_has_games or any(
                    plan.player and plan.player in players for players in overlapping
                )
                doubt = CANDIDATE_SEEN if seen else self._loss_bearing_on(gate, block)
                # A winner that grows alone was still picked from its sweep.
                alike = self._sizes[_at_any_size(gate.hash, plan.recorded())]
                variants = max([variants, *(each.get("variants", 1) for each in alike)])
                self._append(
                    "frozen",
                    hash=run_hash,
                    gate=gate.to_config(),
                    gate_hash=gate.hash,
                    plan=plan.recorded(),
                    player=plan.player,
                    preregistered=not doubt,
                    doubt=doubt,
                    seeds_played=seen or seeds_have_games or bool(overlapping),
                    stored_chunks=stored_chunks,
                    variants=variants,
                    study=study,
                    seen_at=sorted(seen_at),
                )
        entry = self._frozen[run_hash]
        return Frozen(
            gate_name=gate.name,
            hash=run_hash,
            time=entry["time"],
            doubt=self._doubt(entry),
            seeds_played=entry.get("seeds_played", not entry["preregistered"]),
            stored_chunks=entry.get("stored_chunks"),
            place=entry["place"],
            variants=entry.get("variants", 1),
        )

    def is_judged(self, frozen: Frozen) -> bool:
        """Whether this run already has a verdict."""
        self._read()
        return frozen.hash in self._judged[frozen.gate_name]

    def earlier_games(self, frozen: Frozen, sweep: Collection[str] = ()) -> tuple[int, ...]:
        """Return the other numbers of games at which this run was judged, before it was itself.

        Its own `sweep`, given as hashes, is left out, since its variants share the error already.
        """
        if self.is_judged(frozen):
            return tuple(self._judgement(self._frozen[frozen.hash]).get("earlier_games", ()))
        own = self._frozen[frozen.hash]
        alike = self._sizes[_at_any_size(own["gate_hash"], own["plan"])]
        sizes = {x["plan"]["games"] for x in alike if x["hash"] not in sweep and self._judgement(x)}
        sizes.update(size for each in alike for size in each.get("seen_at", ()))
        return tuple(sorted(sizes - {own["plan"]["games"]}))

    def record_verdict(
        self,
        frozen: Frozen,
        sweep: Collection[str] = (),
        verdict: str | None = None,
        doubt: str | None = None,
    ) -> Preregistration:
        """Record a run's `verdict`, and count it as an attempt at its gate.

        The hashes of its whole `sweep` count at once, or a winner that came first would read as a
        first try. `doubt` says why its games show that it was not preregistered after all.
        """
        with self.locked():
            if not self.is_judged(frozen):
                self._append(
                    "judged",
                    hash=frozen.hash,
                    gate_name=frozen.gate_name,
                    verdict=verdict,
                    doubt=doubt,
                    earlier_games=self.earlier_games(frozen, sweep),
                )
        return {
            "preregistered": not self.doubt_of(frozen),
            "attempt": self._attempt(frozen, sweep),
            "frozen": {"hash": frozen.hash, "time": frozen.time},
        }

    def doubt_of(self, frozen: Frozen) -> str | None:
        """Return the first reason ever recorded why this run is not preregistered, if any."""
        return self._doubt(self._frozen[frozen.hash])

    def attempts(self) -> list[Attempt]:
        """List every frozen run, oldest first."""
        self._read()
        return [
            Attempt(
                entry["hash"],
                entry["gate"]["name"],
                _block(entry),
                entry["plan"]["candidate"],
                entry.get("player"),
                not self._doubt(entry),
                self._judgement(entry).get("verdict"),
            )
            for entry in self._frozen.values()
        ]

    def seed_uses(self) -> list[SeedUse]:
        """Each block once, oldest first. A run counts all its seeds, even if it stopped early."""
        self._read()
        return list(self._uses.values())

    def is_fresh(self, block: SeedBlock) -> bool:
        """Whether none of these seeds is taken, or has been played here."""
        played = [use.block for use in self.seed_uses() if use.played]
        return not any(map(block.overlaps, (*TAKEN, *played, *self._seen)))

    def seen_before(self, frozen: Frozen, block: SeedBlock) -> list[tuple[str | None, SeedBlock]]:
        """Who had finished games in this block before a freeze, and on which part of it.

        A player is the hash of a policy's settings. It is None where the first release, which did
        not record players, had played.
        """
        self._read()
        return [
            (player, seen.within(block))
            for seen, players in self._seen.items()
            if seen.overlaps(block)
            for player, place in players.items()
            if place < frozen.place
        ]

    def record_played(self, block: SeedBlock, note: str) -> None:
        """Record seeds before their first game, so that an interrupted run counts too."""
        with self.locked():
            self._read()
            if (block, note) not in self._played:
                self._append("played", first_seed=block.start, games=block.games, note=note)

    def record_seen(self, block: SeedBlock, player: str) -> None:
        """Record that a policy has results on these seeds, before any is stored or shown."""
        with self.locked():
            self._read()
            if player not in self._seen.get(block, ()):
                self._append("seen", first_seed=block.start, games=block.games, player=player)

    def hand_out(
        self, games: int, note: str, *, once: bool = False, avoid: Collection[SeedBlock] = ()
    ) -> SeedBlock:
        """Give a block never played or handed out; with `once`, this `note`'s earlier one.

        That one is cut or lengthened to `games`. `avoid` holds seeds that may have been played
        where this ledger cannot see.
        """
        with self.locked():
            self._read()
            earlier = self._handed_out.get(note) if once else None
            if not earlier or any(map(earlier.overlaps, avoid)):
                block = fresh_block(games, [*self._uses, *self._seen, *avoid])
            elif (block := SeedBlock(earlier.start, games)).games <= earlier.games:
                return block
            else:
                more = SeedBlock(earlier.stop, games - earlier.games)
                others = (*TAKEN, *self._handed_out.values())
                if starts := [each.start for each in others if each.overlaps(more)]:
                    most = f"at most {max(min(starts), earlier.stop) - block.start:,}"
                    problem = f"can grow to {most} on this sweep's seeds, since the next are taken"
                    raise SettingError("seeds.games", f"{problem}; another name gets new seeds")
            self._append("handed_out", first_seed=block.start, games=games, note=note)
        return block

    def _attempt(self, frozen: Frozen, sweep: Collection[str]) -> int:
        """Count a gate's tries: all of a user's own, and those of this study for a shipped one.

        A study that has tried the same pair of policies is part of this one, whatever its name.
        """
        own, judged = self._frozen[frozen.hash], self._judged[frozen.gate_name]
        tries = [self._frozen[each] for each in {*judged, *sweep} if each in self._frozen]
        tries = [each for each in tries if each["gate_hash"] == own["gate_hash"]]
        if frozen.gate_name not in SHIPPED_HASHES:
            return len({*judged, *(each["hash"] for each in tries)})

        def pair(entry: Entry) -> tuple[str, str | None]:
            return entry.get("player") or entry["plan"]["candidate"], entry["plan"]["baseline"]

        def study(entry: Entry) -> object:
            return entry.get("study") or pair(entry)  # the first ledgers name none

        same = [each for each in tries if each["hash"] in sweep or pair(each) == pair(own)]
        studies = set(map(study, same))
        return sum(study(each) in studies for each in tries)

    def _loss_bearing_on(self, gate: Gate, block: SeedBlock) -> str | None:
        """Name a lost line, if it could have frozen this gate's name or played these seeds."""
        if not (losses := self._file.damage):
            return None
        first_judged = next(iter(self._judged[gate.name]), None)
        gate_is_lost = gate.name not in SHIPPED_HASHES and first_judged not in (None, *self._frozen)
        since = self._file.entries[losses[-1].after :]
        fresh = (_block(each) for each in since if each["event"] == "handed_out")
        is_fresh = any(each.start <= block.start and block.stop <= each.stop for each in fresh)
        return None if is_fresh and not gate_is_lost else f"in the ledger, {losses[0].problem}"

    def _judgement(self, frozen: Entry) -> Entry:
        return self._judged[frozen["gate"]["name"]].get(frozen["hash"], {})

    def _doubt(self, frozen: Entry) -> str | None:
        if frozen["preregistered"]:
            return self._judgement(frozen).get("doubt")
        return frozen.get("doubt", CANDIDATE_SEEN)

    def _append(self, event: str, **fields: Any) -> None:
        self._file.append(event, **fields)
        self._read()

    def _read(self) -> None:
        new = self._file.read()
        for place, entry in enumerate(new, len(self._file.entries) - len(new)):
            self._index(entry | {"place": place})

    def _index(self, entry: Entry) -> None:
        event = entry["event"]
        if event == "judged":
            self._judged[entry["gate_name"]].setdefault(entry["hash"], entry)
            return
        block = _block(entry)
        if event == "seen":
            self._seen[block].setdefault(entry["player"], entry["place"])
            return
        if event == "handed_out":
            self._handed_out[entry["note"]] = block
        elif "number" not in entry:  # the first release wrote no `seen` entries
            self._seen[block].setdefault(None, entry["place"])
        if event == "frozen":
            self._frozen.setdefault(entry["hash"], entry)
            self._sizes[_at_any_size(entry["gate_hash"], entry["plan"])].append(entry)
            self._gates.setdefault(entry["gate"]["name"], entry)
        elif event == "played":
            self._played.add((block, entry["note"]))
        use = self._uses.get(block) or SeedUse(
            block._replace(role=role_of(block)), False, entry["time"], []
        )
        note = f"gate {entry['gate']['name']}" if event == "frozen" else entry["note"]
        if note and note not in use.notes:
            use.notes.append(note)
        self._uses[block] = use._replace(played=use.played or event != "handed_out")


def _at_any_size(gate_hash: str, plan: dict[str, Any]) -> str:
    """Name a frozen run apart from its games. Code that has no hash is a new revision each time."""
    return digest([gate_hash, plan | dict.fromkeys(("games", "baseline_games", "revision"))])


def _block(entry: Entry) -> SeedBlock:
    seeds = entry.get("plan", entry)
    return SeedBlock(seeds["first_seed"], seeds["games"])
