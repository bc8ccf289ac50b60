"""The gates of conf/gate/. They count as frozen in every ledger, a new one included."""

from importlib.resources import files

import yaml

from drop7 import SettingError
from experiments.gates.gate import Gate, parse_gate

# Add a line for a new gate. Never edit one: published verdicts refer to these.
SHIPPED_HASHES = {
    "better": "2812576b81cb74bda56ea3a94315c2302cd2c73dcbd16dc1002b3e75f318534c",
    "million": "5a0e6b38ca31bdab4ae969991e023daae23cbb5af28aae4712753d6e2992ada3",
    "rollout_pi": "8383a798c4d650cfb8d80a7ed68564233f782aad43d1a72f4d86f2d54db10e20",
    "veto_extension": "1d5ba948476bd0ec3dab3ea9e9c7773482f9ce77fb8acdffc2dbb451bebfff1a",
    "veto_pilot": "19306767bc072af6a0daf7125b38b0f9faaec6ab9768c3ab5cc50bbd2b833b62",
    "veto_retest": "97e75b06451f8bf6da2170eab5b4076c9369e5ccf994d717103948b8f951307f",
}


def shipped_gate(name: str) -> Gate:
    if name not in SHIPPED_HASHES:
        raise SettingError("gate", f"no gate {name!r}; there are {', '.join(SHIPPED_HASHES)}")
    return parse_gate(yaml.safe_load((files("conf") / "gate" / f"{name}.yaml").read_bytes()))
