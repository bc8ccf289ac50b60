"""Settings of a user's own policy, evaluator or rule. Reading them runs none of its code."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast

from drop7.errors import SettingError, check_finite
from drop7.rules import Rules
from policies.evaluators.evaluator import Evaluator, EvaluatorSettings
from policies.later import added_later
from policies.policy import ExternalCode, Policy, PolicySettings

if TYPE_CHECKING:
    from policies.user.snapshot import Snapshot

Target = str | Callable[..., Any]  # FILE.py:NAME, or the function or class itself
IN_MEMORY = "<python>"  # in place of the file, for a target that was given as an object


@dataclass(kw_only=True)
class UserCode(ExternalCode):
    """The settings of any part that is a function or a class in a user's Python file.

    Attributes:
        target: "FILE.py:NAME". From Python, it may also be the function or class itself.
        args: Keyword arguments for the function or class.
        data: Other files that the code reads, by their paths from its folder. They are hashed and
            saved with it.
        policies: More keyword arguments, each a policy. The code is given them ready built.
    """

    target: Target = ""
    args: dict[str, Any] = field(default_factory=dict)
    data: list[str] = field(default_factory=list)
    policies: dict[str, PolicySettings] = added_later({})

    # Not a setting. Whoever stores this code's answers puts here what names its other inputs.
    revision = cast(Any, None)

    def __post_init__(self) -> None:
        from policies.user.snapshot import take_snapshot

        for group, names in (("args", self.args), ("policies", self.policies)):
            if "rules" in names:
                raise SettingError(f"{group}.rules", "is given by drop7, to a target that takes it")
        for name in sorted(self.policies.keys() & self.args):
            raise SettingError(f"policies.{name}", f"has the same name as args.{name}")
        # Read once, so that a file that changes during a run cannot change its policy.
        self.snapshot: Snapshot | None = None
        if not isinstance(self.target, str):
            self.name = getattr(self.target, "__name__", type(self.target).__name__)
            return
        file, _, self.name = self.target.rpartition(":")
        if file == IN_MEMORY:
            problem = f"{self.name} was an object in a Python session, of which no copy was saved"
            raise SettingError("target", f"{problem}; put it in a file, and give FILE.py:NAME")
        if not (file.endswith((".py", ".zip")) and self.name.isidentifier()):
            given = f", not {self.target!r}" if self.target else ""
            raise SettingError("target", f"must be FILE.py:NAME, as in mine.py:pick{given}")
        self.snapshot = take_snapshot(file, self.data)

    @property
    def reusable(self) -> bool:
        """Whether the snapshot holds all the code that could be edited, so games can be reused."""
        return self.snapshot is not None and self.snapshot.is_complete

    @property
    def recorded_target(self) -> str:
        """The target as a run's config.yaml names it: the saved copy, not the original's path."""
        if not self.in_use:
            return ""
        return f"{self.snapshot.saved_name if self.snapshot else IN_MEMORY}:{self.name}"

    @property
    def in_memory(self) -> bool:
        """Whether the target is a function or class itself, which has no file to save or send."""
        return not isinstance(self.target, str)

    def load(self, rules: Rules) -> tuple[Any, dict[str, Any]]:
        """Run the user's file. Return its function or class, and the keywords to call that with."""
        from policies.user.adapters import find_target, within

        target = find_target(self.snapshot, self.name) if self.snapshot else self.target
        keywords = dict(self.args)
        for name, settings in self.policies.items():
            with within(f"policies.{name}"):
                keywords[name] = settings.build(rules)
        return target, keywords


@dataclass(kw_only=True)
class OptionalCode(UserCode):
    """The base of a group of settings in which a user's function may replace the built-in rule."""

    target: Target = added_later("")
    args: dict[str, Any] = added_later({})
    data: list[str] = added_later([])

    def __post_init__(self) -> None:
        self.snapshot = None
        if self.in_use:
            super().__post_init__()
        elif self.args or self.data or self.policies:
            raise SettingError("target", "is needed with args, data or policies; give FILE.py:NAME")

    @property
    def in_use(self) -> bool:
        """Whether a function was given."""
        return self.target != ""


@dataclass(kw_only=True)
class PythonSettings(UserCode, PolicySettings):
    """A user's policy: a `Policy` class, or a function of one `Position`.

    The function returns a column, or a value for each of the 7 columns. A class gives such values
    as the reason "values" of its `decide`.
    """

    def build(self, rules: Rules) -> Policy:
        """Run the user's file, and make its policy for these `rules`."""
        from policies.user.adapters import UserPolicy

        return UserPolicy(*self.load(rules), rules)


@dataclass(kw_only=True, eq=False)
class PythonValueSettings(UserCode, EvaluatorSettings):
    """A user's evaluator: an `Evaluator` class, or a function from one `Position` to its value.

    Attributes:
        death_value: What a finished game is worth. None takes the class's own `death_value`.
    """

    death_value: float | None = None

    def __post_init__(self) -> None:
        if self.death_value is not None:
            check_finite("death_value", self.death_value)
        super().__post_init__()

    def __eq__(self, other: object) -> bool:
        """Compare files by what they hold, however their path is spelt."""
        return isinstance(other, PythonValueSettings) and self._identity == other._identity

    @property
    def _identity(self) -> tuple[Any, ...]:
        code = (self.snapshot.hash, self.name) if self.snapshot else self.target
        return code, self.args, self.policies, self.death_value

    def build(self, rules: Rules) -> Evaluator:
        """Run the user's file, and make its evaluator for these `rules`."""
        from policies.user.adapters import UserEvaluator

        return UserEvaluator(*self.load(rules), rules, self.death_value)
