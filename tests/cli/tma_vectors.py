#!/usr/bin/python3
"""Checks `hwsamp tma --import` against cases with known answers.

usage: tma_vectors.py VECTORS_DIRECTORY TABLES

With TABLES 'built-in', only the nodes that the built-in models have are compared.
"""
import csv
import json
import subprocess
import sys
from pathlib import Path


def run_case(directory, case, tables):
    command = ["hwsamp", "tma", "--json", "--tables", tables, "--cpuid", case["cpuid"],
               "--import", directory / "counts.csv"]
    for name, value in case["constants"].items():
        command += ["--const", f"{name.lstrip('#')}={value}"]
    trees = json.loads(subprocess.check_output(command))["trees"]
    return {tree["pmu"]: tree for tree in trees}


def node_faults(row, node, tolerance):
    if (node["level"], node["parent"] or "") != (int(row["level"]), row["parent"]):
        yield f"is at level {node['level']} under {node['parent']}"
    if row["status"] in ("missing", "div0"):
        if node["percent"] is not None:
            yield f"is {node['percent']} and should have no value"
        return
    expected = float(row["table_percent"] or row["percent"])
    if node["percent"] is None or not abs(node["percent"] - expected) <= tolerance:
        yield f"is {node['percent']}, not {expected}"
    if row["over"] and row["status"] != "differs" and node["over"] != (row["over"] == "1"):
        yield f"has over = {node['over']}"


def expected_bottleneck(case, pmu, rows, nodes):
    """The case's answer, or its nearest ancestor among `nodes`."""
    name = case.get("bottleneck_with_not_in_table_nodes", case["bottleneck"][pmu])
    parents = {row["node"]: row["parent"] for row in rows if row["pmu"] == pmu}
    while name in parents and name not in nodes:
        name = parents[name]
    return name


def check_case(directory, tables):
    """Returns the number of values compared, and what was wrong."""
    case = json.loads((directory / "case.json").read_text())
    rows = list(csv.DictReader((directory / "expected.csv").read_text().splitlines()))
    compared, faults = 0, []
    trees = run_case(directory, case, tables)
    for pmu in case["bottleneck"]:
        nodes = {node["name"]: node for node in trees[pmu]["nodes"]}
        for row in (row for row in rows if row["pmu"] == pmu):
            if row["node"] in nodes:
                compared += row["status"] == "ok"
                faults += [f"{row['node']} {fault}"
                           for fault in node_faults(row, nodes[row["node"]], case["tolerance"])]
            elif tables != "built-in" or int(row["level"]) <= 2:
                faults.append(f"{row['node']} is absent")
        if trees[pmu]["bottleneck"] != expected_bottleneck(case, pmu, rows, nodes):
            faults.append(f"the bottleneck of {pmu} is {trees[pmu]['bottleneck']}")
    return compared, faults


def main(vectors, tables):
    cases = sorted(path.parent for path in Path(vectors).glob("*/case.json"))
    values, wrong = 0, 0
    for directory in cases:
        compared, faults = check_case(directory, tables)
        values += compared
        wrong += len(faults)
        for fault in faults:
            print(f"{directory.name}: {fault}")
    print(f"{len(cases)} cases, {values} values, {wrong} wrong")
    return 1 if wrong or not values else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
