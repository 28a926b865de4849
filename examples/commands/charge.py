#!/usr/bin/env python3
"""Stays up, and answers each line:  millrace worker orders --stream -- examples/commands/charge.py"""

import json
import sys

for line in sys.stdin:
    message = json.loads(line)
    try:
        order = json.loads(message["body"])
        print(f"charged {order['customer']} {order['total']}", file=sys.stderr)
        answer = {}
    except (KeyError, TypeError, ValueError) as error:
        answer = {"reject": f"it is not an order: {error}"}
    print(json.dumps(answer), flush=True)
