#!/usr/bin/python3
"""usage: shares_of_perf.py FILE...

Prints each object whose share differs by over 0.1 point between hwsamp and perf, for each event,
and last how many tables were compared. Files that perf cannot read are passed over.
"""
import collections
import json
import re
import subprocess
import sys


def object_of(mode, address, name):
    """perf goes by a sample's mode and knows modules; hwsamp goes by its address alone.

    So perf finds no object for a user address in a sample that is marked as the kernel's: None.
    """
    if int(address, 16) >> 63 or mode == "k" and name != "[unknown]":
        return "[kernel]"
    if name.startswith("[JIT]") or name == "anon":
        return "[anon]"
    return None if mode == "k" else name


def perf_tables(path):
    """Yields each event's name and the percentage of each object."""
    done = subprocess.run(["perf", "report", "-i", path, "--stdio", "--no-branch-stack",
                           "--no-children", "--no-group", "-g", "none", "-v", "-t", "\t",
                           "--fields", "period,dso,sym"], capture_output=True, text=True)
    for table in re.split(r"^# Samples: .*? of events? '", done.stdout, flags=re.M)[1:]:
        periods = collections.Counter()
        for period, name, address, mode in re.findall(
                r"^ *(\d+) *\t(.*?) *\t(0x[0-9a-f]+|0+) +\S? \[(.)\]", table, flags=re.M):
            periods[object_of(mode, address, name)] += int(period)
        total = sum(periods.values())
        if total:
            yield table.split("'")[0], {name: 100 * n / total for name, n in periods.items()}


def hwsamp_report(path, *options):
    return json.loads(subprocess.run(["hwsamp", "report", "--json", path, *options], check=True,
                                     capture_output=True).stdout)


def main():
    compared = 0
    for path in sys.argv[1:]:
        names = [event["name"] for event in hwsamp_report(path)["workloads"][0]["events"]]
        for event, theirs in perf_tables(path):
            # perf adds modifiers to a name that the file does not give.
            event = event if event in names else event.split(":")[0]
            ours = collections.Counter()
            for row in hwsamp_report(path, "--event", event)["objects"]:
                ours[row["object"]] += row["percent"]
            compared += 1
            unplaced = theirs.pop(None, 0)
            for name in ours.keys() | theirs.keys():
                if not -0.1 <= ours[name] - theirs.get(name, 0) <= 0.1 + unplaced:
                    print(f"{path} {event} {name}: {ours[name]:.2f}, not {theirs.get(name, 0):.2f}")
    print(compared)


main()
