"""Visits the cgroups named on standard input, each for 5 s in 20, until that input is closed.

Its one line maps each folder to the CPU seconds of a visit. It prints what each used in all.
"""

import json
import select
import sys
import time

pods = json.loads(sys.stdin.readline())
used = dict.fromkeys(pods, 0)
began = time.monotonic()
while not select.select([sys.stdin], [], [], 0)[0]:
    phase = int(time.monotonic() - began) // 5 % 4
    for folder in list(pods)[phase::4]:
        start = time.process_time()
        with open(f"{folder}/cgroup.procs", "w") as procs:
            procs.write("0")
        while time.process_time() < start + pods[folder]:
            pass
        used[folder] += time.process_time() - start
        if int(time.monotonic() - began) // 5 % 4 != phase:
            break
print(json.dumps(used))
