"""Small results_dirs as drop7 once wrote them, in numbered folders. Never edit or remake one.

When a format changes, add the next: python -m tests.formats.make NUMBER
"""

from pathlib import Path

SAMPLES = Path(__file__).parent
