"""usage: callers.py ROUNDS. The interpreter, calling C that calls it back."""
import json
import re
import sys
import zlib

records = [{"id": i, "name": f"item {i * 7919 % 5003}", "tags": list(range(i % 9))}
           for i in range(2000)]
for _ in range(int(sys.argv[1])):
    text = json.dumps(sorted(records, key=lambda record: record["name"][::-1]))
    json.loads(re.sub(r"item (\d+)", lambda match: match[1], text))
    zlib.compress(text.encode())
