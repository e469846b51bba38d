"""A peer's protocol: the task's name as an argument, its input on standard input, and a Measure on standard output."""
import json
import re
import sys
import time


def serve(tasks):
    result = tasks[sys.argv[1]](**json.load(sys.stdin))
    print(json.dumps({**result, "peak": 1024 * int(re.search(r"VmHWM:\s*(\d+)", open("/proc/self/status").read())[1])}))


def rate(units, work):
    start = time.perf_counter()
    work()
    return units / (time.perf_counter() - start)
