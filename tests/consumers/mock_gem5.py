#!/usr/bin/env python3
"""usage: mock_gem5.py GEM5 simulate.py ARGUMENT...

Runs a configuration without a gem5 build, and prints how many instructions had retired when the
statistics were last reset and when it ended. gem5's LoopPoint classes are the real ones. Every
other import must exist in the source tree and take the keywords that it is given; behind those is
a mock CPU, which runs PROGRAM and exits with $MOCK_STATUS.
"""
import ast
import collections
import enum
import os
import runpy
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

ENTRY, FIRST, SECOND = 0x401020, 0x401140, 0x401200
LENGTH = 8000


def address_of(number):
    """Instructions count from 1. FIRST runs every tenth; SECOND 40 times early, then from 5405."""
    if number == 1:
        return ENTRY
    if number % 10 == 0:
        return FIRST
    return SECOND if number % 10 == 5 and (number < 400 or number > 5400) else 0


PROGRAM = [address_of(number) for number in range(1, LENGTH + 1)]
SOURCE = Path(sys.argv[1]) / "src/python"
cpu = SimpleNamespace(retired=0, reset_at=0, dumped_at=None, manager=None, stop_after=None)
Pair = collections.namedtuple("Pair", "pc count")
ExitEvent = enum.Enum("ExitEvent", "SIMPOINT_BEGIN MAX_INSTS MAX_TICK EXIT USER_INTERRUPT")


def definition(module, name):
    path = SOURCE.joinpath(*module.split("."))
    for file in (path.with_suffix(".py"), *sorted(path.glob("*.py"))):
        for node in ast.walk(ast.parse(file.read_text())) if file.exists() else ():
            if isinstance(node, (ast.ClassDef, ast.FunctionDef)) and node.name == name:
                return node
    raise ImportError(f"gem5 has no {name} in {module}")


def check_keywords(node, keywords):
    if isinstance(node, ast.ClassDef):
        node = next(item for item in node.body if getattr(item, "name", "") == "__init__")
    unknown = set(keywords) - {argument.arg for argument in node.args.args}
    assert not unknown, f"gem5 does not take {unknown}"


def provide(module, **names):
    parts = module.split(".")
    for depth in range(1, len(parts) + 1):
        name = ".".join(parts[:depth])
        sys.modules.setdefault(name, ModuleType(name)).__path__ = []
    vars(sys.modules[module]).update(names)


def provide_checked(module, name, make=lambda **keywords: None):
    node = definition(module, name)

    def checked(*arguments, **keywords):
        check_keywords(node, keywords)
        return make(*arguments, **keywords)

    provide(module, **{name: checked})


def provide_enum(module, name):
    members = [item.targets[0].id for item in definition(module, name).body
               if isinstance(item, ast.Assign)]
    provide(module, **{name: SimpleNamespace(**{
        member: ExitEvent.__members__.get(member, member) for member in members})})


class Manager:
    """As PcCountTrackerManager: one count per address, from 0 in every run."""

    def __init__(self):
        self.targets, self.counts, self.pair = [], collections.Counter(), None

    def reaches_target(self, address):
        self.counts[address] += 1
        self.pair = Pair(address, self.counts[address])
        return self.pair in self.targets

    def getPcCount(self, address):
        return self.counts[address]

    def getCurrentPcCountPair(self):
        return self.pair


class Core:
    def __init__(self, cpu_type, core_id, isa):
        self.workload, self.counts = [SimpleNamespace()], cpu_type == "ATOMIC" and not core_id

    def get_simobject(self):
        return self

    def totalInsts(self):
        return cpu.retired if self.counts else 0

    def add_pc_tracker_probe(self, _targets, manager):
        cpu.manager = manager


class Board:
    def __init__(self, processor, **_):
        self.get_processor = lambda: processor
        self.set_mem_mode = lambda mode: None

    def set_se_binary_workload(self, **keywords):
        check_keywords(definition("gem5.components.boards.se_binary_workload",
                                  "set_se_binary_workload"), keywords)
        if keywords.get("checkpoint"):
            cpu.retired = cpu.reset_at = int((keywords["checkpoint"] / "m5.cpt").read_text())


class Simulator:
    def __init__(self, **_):
        self.event = None

    def _instantiate(self):
        pass

    def schedule_max_insts(self, count):
        assert count > 0, "to gem5, 0 means no limit"
        cpu.stop_after = cpu.retired + count

    def get_last_exit_event_cause(self):
        return self.event

    def get_last_exit_event_code(self):
        return int(os.environ.get("MOCK_STATUS", 0))

    def run(self):
        self.event = ExitEvent.EXIT
        while self.event == ExitEvent.EXIT and cpu.retired < LENGTH:
            cpu.retired += 1
            if cpu.retired == cpu.stop_after:
                self.event = ExitEvent.MAX_INSTS
            if cpu.manager and cpu.manager.reaches_target(PROGRAM[cpu.retired - 1]):
                self.event = ExitEvent.SIMPOINT_BEGIN


def provide_gem5():
    provide("m5", options=SimpleNamespace(outdir="."),
            stats=SimpleNamespace(reset=lambda: setattr(cpu, "reset_at", cpu.retired),
                                  dump=lambda: setattr(cpu, "dumped_at", cpu.retired)),
            checkpoint=lambda path: Path(path, "m5.cpt").write_text(str(cpu.retired)))
    provide("m5.objects", PcCountTrackerManager=Manager)
    provide("m5.params", PcCountPair=Pair)
    provide("gem5.resources.looppoint",
            **runpy.run_path(str(SOURCE / "gem5/resources/looppoint.py")))
    caches, processors = "gem5.components.cachehierarchies", "gem5.components.processors"
    provide_checked(f"{caches}.abstract_cache_hierarchy", "AbstractCacheHierarchy")
    provide_checked(f"{caches}.classic.no_cache", "NoCache")
    provide_checked(f"{caches}.classic.private_l1_private_l2_cache_hierarchy",
                    "PrivateL1PrivateL2CacheHierarchy",
                    lambda **_: SimpleNamespace(is_ruby=lambda: False))
    provide_checked("gem5.components.boards.abstract_board", "AbstractBoard")
    provide_checked("gem5.components.boards.simple_board", "SimpleBoard", Board)
    provide_checked("gem5.components.memory", "DualChannelDDR4_2400")
    provide_checked(f"{processors}.abstract_processor", "AbstractProcessor")
    provide_checked(f"{processors}.base_cpu_core", "BaseCPUCore")
    provide_checked(f"{processors}.simple_core", "SimpleCore", Core)
    provide_checked(f"{processors}.base_cpu_processor", "BaseCPUProcessor",
                    lambda cores: SimpleNamespace(get_cores=lambda: cores))
    provide_checked(f"{processors}.switchable_processor", "SwitchableProcessor",
                    lambda **_: SimpleNamespace(switch_to_processor=lambda name: None))
    provide_checked("gem5.resources.resource", "BinaryResource", Path)
    provide_checked("gem5.simulate.simulator", "Simulator", Simulator)
    provide_enum("gem5.components.boards.mem_mode", "MemMode")
    provide_enum(f"{processors}.cpu_types", "CPUTypes")
    provide_enum("gem5.isas", "ISA")
    provide_enum("gem5.simulate.exit_event", "ExitEvent")
    sys.modules["gem5.simulate.exit_event"].ExitEvent.translate_exit_status = lambda cause: cause


provide_gem5()
sys.argv = sys.argv[2:]
runpy.run_path(sys.argv[0], run_name="__m5_main__")
print(cpu.reset_at, cpu.dumped_at or cpu.retired)
