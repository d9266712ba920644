"""Simulate hwsamp's regions in gem5's system-call emulation mode (written for gem5 24.0).

    gem5.opt simulate.py checkpoint [COMMAND...]     once, with the fast atomic CPU
    gem5.opt -d results/N simulate.py N [COMMAND...] for each region N, in any order

Change detailed_board() to the machine that you study.
"""
import atexit
import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any, Dict, List, NoReturn, Optional, Set, Tuple, Union

import m5
from gem5.components.boards.simple_board import SimpleBoard
from gem5.components.cachehierarchies.classic.no_cache import NoCache
from gem5.components.cachehierarchies.classic.private_l1_private_l2_cache_hierarchy import (
    PrivateL1PrivateL2CacheHierarchy,
)
from gem5.components.memory import DualChannelDDR4_2400
from gem5.components.processors.cpu_types import CPUTypes
from gem5.components.processors.simple_processor import SimpleProcessor
from gem5.isas import ISA
from gem5.resources.looppoint import LooppointJsonLoader
from gem5.resources.resource import BinaryResource
from gem5.simulate.exit_event import ExitEvent
from gem5.simulate.simulator import Simulator

# 'hwsamp export' fills these in.
COMMAND: List[str] = []
ENVIRONMENT: List[str] = []
DIRECTORY: Optional[str] = None
STANDARD_INPUT: Optional[str] = None
CORES: int = 1
# Of the regions: it ties checkpoints and results to them.
FINGERPRINT: str = ""
ENDS_AT_EXIT: List[int] = []
# By region: instructions before the warm-up, in it, and in the region. Empty for markers.
SPANS: Dict[int, Tuple[int, int, int]] = {}

HERE = Path(__file__).resolve().parent
Region = Union[int, str]  # gem5 keeps the ids of a JSON file as text


def make_board(cpu_type: CPUTypes, caches: Any) -> SimpleBoard:
    return SimpleBoard(
        clk_freq="3GHz",
        processor=SimpleProcessor(cpu_type=cpu_type, isa=ISA.X86, num_cores=CORES),
        memory=DualChannelDDR4_2400(size="4GiB"),  # a restore needs the checkpoint's size
        cache_hierarchy=caches,
    )


def fast_board() -> SimpleBoard:
    return make_board(CPUTypes.ATOMIC, NoCache())


def detailed_board() -> SimpleBoard:
    caches = PrivateL1PrivateL2CacheHierarchy(l1d_size="32KiB", l1i_size="32KiB", l2_size="1MiB")
    return make_board(CPUTypes.O3, caches)


def fail(message: str) -> NoReturn:
    """Stops before gem5 writes statistics, which would pass for the region's."""
    print(f"simulate.py: {message}", file=sys.stderr, flush=True)
    os._exit(1)


def open_input(checkpoint: Optional[Path]) -> None:
    """The program reads gem5's own input, because gem5 restores no position in it."""
    if STANDARD_INPUT:
        os.dup2(os.open(STANDARD_INPUT, os.O_RDONLY), 0)
        os.lseek(0, int((checkpoint / "input").read_text()) if checkpoint else 0, os.SEEK_SET)


def load_program(board: SimpleBoard, checkpoint: Optional[Path] = None) -> None:
    command = sys.argv[2:] or COMMAND or fail("give the command that was profiled")
    directory = DIRECTORY if command is COMMAND and DIRECTORY else os.getcwd()
    program = os.path.join(directory, command[0]) if "/" in command[0] else command[0]
    path = next((entry[5:] for entry in ENVIRONMENT if entry.startswith("PATH=")), None)
    open_input(checkpoint)
    board.set_se_binary_workload(
        binary=BinaryResource(shutil.which(program, path=path) or fail(f"cannot find {program}")),
        arguments=command[1:],
        env_list=ENVIRONMENT,
        checkpoint=checkpoint,
    )
    board.get_processor().get_cores()[0].get_simobject().workload[0].cwd = directory


def checkpoint_of(region: Region) -> Path:
    return HERE / f"checkpoints-{FINGERPRINT}" / str(region)


def save_checkpoint(region: Region) -> None:
    checkpoint_of(region).mkdir(parents=True, exist_ok=True)
    m5.checkpoint(str(checkpoint_of(region)))
    if STANDARD_INPUT:
        (checkpoint_of(region) / "input").write_text(str(os.lseek(0, 0, os.SEEK_CUR)))


def existing_checkpoint(region: int) -> Path:
    if not checkpoint_of(region).is_dir():
        fail(f"region {region} has no checkpoint: run 'simulate.py checkpoint' first")
    return checkpoint_of(region)


def save_restore_counts(region: str, looppoint: LooppointJsonLoader) -> None:
    """Counters start again from 0 after a restore, so note what is left to count from here."""
    def left(marker: Any) -> Dict[str, int]:
        done = looppoint.get_manager().getPcCount(marker.get_pc())
        return {"pc": marker.get_pc(), "global": marker.get_global() - done}

    simulation = looppoint.get_regions()[region].get_simulation()
    counts = {"start": left(simulation.get_start()), "end": left(simulation.get_end())}
    (checkpoint_of(region) / "restore.json").write_text(
        json.dumps({region: {"multiplier": 1, "simulation": counts}}))


def checkpoint_markers() -> Set[Region]:
    board, looppoint = fast_board(), LooppointJsonLoader(HERE / "looppoint.json")
    waiting = set(looppoint.get_regions())

    def at_marker() -> bool:
        region = looppoint.get_current_region()
        if region in waiting:
            waiting.remove(region)
            save_checkpoint(region)
            save_restore_counts(region, looppoint)
        return not waiting

    looppoint.setup_processor(board.get_processor())
    load_program(board)
    Simulator(board=board, on_exit_event={ExitEvent.SIMPOINT_BEGIN: at_marker}).run()
    return waiting


def checkpoint_instructions() -> Set[Region]:
    board = fast_board()
    waiting = {region: span[0] for region, span in SPANS.items() if span[0]}

    def at_count() -> bool:
        now = min(waiting.values())
        for region in [region for region, count in waiting.items() if count == now]:
            del waiting[region]
            save_checkpoint(region)
        if waiting:
            simulator.schedule_max_insts(min(waiting.values()) - now)
        return not waiting

    if waiting:
        load_program(board)
        simulator = Simulator(board=board, on_exit_event={ExitEvent.MAX_INSTS: at_count})
        simulator.schedule_max_insts(min(waiting.values()))
        simulator.run()
    return set(waiting)


class Progress:
    """A region has two boundaries to pass, or one if it has no warm-up."""

    def __init__(self, has_warmup: bool) -> None:
        self.boundaries_left = 2 if has_warmup else 1

    def at_boundary(self) -> bool:
        self.boundaries_left -= 1
        if self.boundaries_left:
            m5.stats.reset()
        return not self.boundaries_left


def simulate_markers(region: int) -> Progress:
    board, checkpoint = detailed_board(), existing_checkpoint(region)
    looppoint = LooppointJsonLoader(checkpoint / "restore.json")
    start = looppoint.get_regions()[str(region)].get_simulation().get_start()
    progress = Progress(has_warmup=start.get_global() > 0)  # a count of 0 never fires
    looppoint.setup_processor(board.get_processor())
    load_program(board, checkpoint)
    Simulator(board=board, on_exit_event={ExitEvent.SIMPOINT_BEGIN: progress.at_boundary}).run()
    return progress


def simulate_instructions(region: int) -> Progress:
    before, warmup, length = SPANS.get(region) or fail(f"there is no region {region}")
    board, progress = detailed_board(), Progress(has_warmup=warmup > 0)

    def at_count() -> bool:
        if progress.at_boundary():
            return True
        simulator.schedule_max_insts(length)
        return False

    load_program(board, existing_checkpoint(region) if before else None)
    simulator = Simulator(board=board, on_exit_event={ExitEvent.MAX_INSTS: at_count})
    simulator.schedule_max_insts(warmup or length)
    simulator.run()
    return progress


def label_result(region: int) -> None:
    """Tells 'hwsamp estimate' whose statistics these are, wherever they are copied to."""
    statistics = Path(m5.options.outdir, "stats.txt")
    if statistics.is_file():
        with statistics.open("a") as file:
            file.write(f"# hwsamp regions {FINGERPRINT} region {region}\n")


def main(step: str) -> None:
    os.umask(0o077)  # checkpoints and config.ini hold the command line
    if step == "checkpoint":
        missed = checkpoint_instructions() if SPANS else checkpoint_markers()
        if missed:
            fail(f"the program ended before regions {', '.join(map(str, sorted(missed)))}")
    elif step.isdecimal():
        region = int(step)
        atexit.register(label_result, region)  # before gem5 registers its dump, so it runs after
        progress = simulate_instructions(region) if SPANS else simulate_markers(region)
        if progress.boundaries_left > (region in ENDS_AT_EXIT):
            fail(f"the program ended before region {region} did")
    else:
        fail(__doc__)


main(sys.argv[1] if sys.argv[1:] else "")
