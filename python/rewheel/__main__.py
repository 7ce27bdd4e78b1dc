"""Runs the command as `python -m rewheel`."""

import subprocess
import sys

from rewheel import find_binary

sys.exit(subprocess.call([find_binary(), *sys.argv[1:]]))
