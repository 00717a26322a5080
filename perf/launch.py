"""Runs a command, and writes its CPU seconds and peak megabytes, children included, to a file."""

import os
import sys

report, *command = sys.argv[1:]
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
os.write(os.open(report, os.O_WRONLY), f"{usage.ru_utime + usage.ru_stime} {usage.ru_maxrss / 1024}".encode())
sys.exit(os.waitstatus_to_exitcode(status))
