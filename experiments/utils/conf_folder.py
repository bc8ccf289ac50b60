"""Where the shipped `conf/` is. Found by path, since an application may have a `conf` package."""

from pathlib import Path

CONF = Path(__file__).parents[2] / "conf"
