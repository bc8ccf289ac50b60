"""The gates of conf/gate/. They count as frozen in every ledger, a new one included."""

from functools import cache

import yaml

from drop7 import SettingError
from experiments.gates.gate import Gate, parse_gate
from experiments.utils.conf_folder import CONF

# Add a line for a new gate. Never edit one: published verdicts refer to these.
SHIPPED_HASHES = {
    "better": "2812576b81cb74bda56ea3a94315c2302cd2c73dcbd16dc1002b3e75f318534c",
    "better_adjusted": "2c3968e30878f4a0feb1c071aec60af2904cd8fee3d918fc022c86e2436d72ae",
    "better_sequential": "27ce9af19e19d645678de5c9f41e154d412d8d322374296fa31065ef1cc6ddd1",
    "champion_fast": "0204922860d39f71b5518dd5226dd0b1b59ef558bad55abd69704ed08c5cfddc",
    "champion_fast_v2": "67ce87b3dc45b74b7c1532dd1a9ee2439c3b568bfb4e1bfd53d3a3ddc9281db5",
    "champion_v2": "58f5b101e682a515962bb47c4cf27a8118e6bdcab08784462d32928ba911e7e7",
    "fifth_better": "b0812ecd939f52d8e5304cf4487a2696222837da2838760080b70e2f4e2fc80a",
    "learned": "bda7c7dd4536c530e5fd5cd1ad32ac6d64810d85d808ad2945470a4d51c57b7f",
    "learned_v2": "e50858cf5c53bacbd4c107b948e664a9b5e9ca941c192d6c926d6f1caed69e91",
    "million": "5a0e6b38ca31bdab4ae969991e023daae23cbb5af28aae4712753d6e2992ada3",
    "million_qualify": "b5170e260a71d8f982b8f85f9a19fd0a4262b4abce970336b8f8a8c96a2b614c",
    "play_it_out": "a89ce98f8959f4421a6566c66191cc0404281ae4316fc75098a28c3e35c2eb95",
    "record": "854e2e4bee10fe7f2fb99ec1752eb26271c647a0fc5bf3f82a1d47b54bad3750",
    "regenerative": "9b4de2b3861e2d1dbfd0e7f09da01464733c87ecbb74a27dcf16c9b03f5b06c1",
    "rollout_pi": "8383a798c4d650cfb8d80a7ed68564233f782aad43d1a72f4d86f2d54db10e20",
    "survival_rollout": "a5a7715acf4bc6dc86c86e98712dd0efdb8ade6d12c243822762d58e9e8b75ef",
    "terminal_pi": "fbe5e9b8a56901bff4122e4748d7b0aca99a765dd9e45fdf3f205f1e43580b87",
    "veto_extension": "1d5ba948476bd0ec3dab3ea9e9c7773482f9ce77fb8acdffc2dbb451bebfff1a",
    "veto_pilot": "19306767bc072af6a0daf7125b38b0f9faaec6ab9768c3ab5cc50bbd2b833b62",
    "veto_retest": "97e75b06451f8bf6da2170eab5b4076c9369e5ccf994d717103948b8f951307f",
    "worse_adjusted": "7ebdfb96fc981242e82a8b0600413c628f79501f528c4af83bc6847ad604b742",
}


@cache
def shipped_gate(name: str) -> Gate:
    """Read the gate of conf/gate/ that has this `name`."""
    if name not in SHIPPED_HASHES:
        raise SettingError("gate", f"no gate {name!r}; there are {', '.join(SHIPPED_HASHES)}")
    return parse_gate(yaml.safe_load((CONF / "gate" / f"{name}.yaml").read_bytes()))
