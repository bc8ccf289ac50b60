"""`help()` on a settings class explains every setting."""

import inspect
import re
from dataclasses import fields

import pytest

import policies
from policies.learned.training.settings import METHOD_KINDS, TrainingSettings

EXPORTED = [getattr(policies, name) for name in policies.__all__ if name.endswith("Settings")]


@pytest.mark.parametrize("settings", [*EXPORTED, *METHOD_KINDS.values(), TrainingSettings])
def test_every_setting_is_described_by_its_class_or_a_base(settings):
    text = "\n".join(inspect.getdoc(each) or "" for each in settings.__mro__)
    described = re.findall(r"^    (\w+): ", text, re.MULTILINE)
    assert [each.name for each in fields(settings) if each.name not in described] == []
