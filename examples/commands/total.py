#!/usr/bin/env python3
"""One run for each batch:  millrace worker amounts --batch 100 -- examples/commands/total.py"""

import json
import os
import sys

total = 0
with open(os.environ["MILLRACE_RESULTS"], "a") as results:
    for line in sys.stdin:
        try:
            total += int(json.loads(line)["body"])
            print("ok", file=results)
        except (KeyError, ValueError):
            print(json.dumps({"reject": "it is not a whole number"}), file=results)
print(f"the batch adds up to {total}")
