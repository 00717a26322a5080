"""Runs a command, and adds a line to a log: CPU seconds, wall seconds, peak megabytes, and its arguments.

Linux starts a child's peak memory at its parent's, so the launcher is a small process of its own.
"""

import os
import sys
import time

log, *command = sys.argv[1:]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
cost = (usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1024)
line = " ".join([*map(str, cost), *command[1:]]).replace("\n", " ")
os.write(os.open(log, os.O_WRONLY | os.O_APPEND), f"{line}\n".encode())
sys.exit(os.waitstatus_to_exitcode(status))
