"""Simulate hwsamp's regions in gem5's system-call emulation mode (written for gem5 24.0).

    gem5.opt -d results/N simulate.py N        for each region N, in any order

That runs the region's program. A region that has none is restored from a checkpoint:

    gem5.opt simulate.py checkpoint [COMMAND...]            once, with the fast atomic CPU
    gem5.opt -d results/N simulate.py restore N [COMMAND...]    even if it has a program

To check an estimate on a short command:

    gem5.opt -d whole simulate.py whole [COMMAND...]        all of it, on the detailed core

The machine is described in machine.py, or in the file that follows a first argument --machine.
"""
import atexit
import faulthandler
import json
import os
import runpy
import shutil
import sys
from pathlib import Path
from typing import Any, Dict, List, NoReturn, Optional, Set, Tuple, Union

import m5
from m5.objects import PcCountTrackerManager
from m5.params import PcCountPair
from gem5.components.boards.mem_mode import MemMode
from gem5.components.cachehierarchies.classic.no_cache import NoCache
from gem5.components.processors.base_cpu_processor import BaseCPUProcessor
from gem5.components.processors.cpu_types import CPUTypes
from gem5.components.processors.simple_core import SimpleCore
from gem5.components.processors.switchable_processor import SwitchableProcessor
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
# By region: its program, and the instructions up to its warm-up, its start and its end.
PROGRAMS: Dict[int, Tuple[str, int, int, int]] = {}
# With threads, in place of those counts: an address, and which execution of it over all threads.
# A region that ends at the exit has no third.
MARKERS: Dict[int, List[Tuple[int, int]]] = {}
# By region: more instructions than can lie between its checkpoint and its end marker.
LIMITS: Dict[int, int] = {}

HERE = Path(__file__).resolve().parent
STATISTICS = Path(m5.options.outdir, "stats.txt")
DIVERGED_STATUS = 86
PATIENCE_TICKS = 10**10  # 10 ms of simulated time
Region = Union[int, str]  # gem5 keeps the ids of a JSON file as text


def fail(message: str) -> NoReturn:
    """Leaves the cause in place of statistics, which would pass for the region's."""
    print(f"simulate.py: {message}", file=sys.stderr, flush=True)
    append_to_statistics(f"# hwsamp failed: {message}")
    os._exit(1)


def append_to_statistics(line: str) -> None:
    with STATISTICS.open("a", errors="replace") as file:
        print(line, file=file)


class Run:
    """A simulation that goes from event to event, and notices when nothing runs any more."""

    def __init__(self, board: Any, cores: List[Any]) -> None:
        self.cpus, self.seen = [core.get_simobject() for core in cores], 0
        self.simulator = Simulator(board=board, max_ticks=PATIENCE_TICKS, on_exit_event={
            ExitEvent.MAX_INSTS: lambda: True,
            ExitEvent.SIMPOINT_BEGIN: lambda: True,
            ExitEvent.MAX_TICK: self.check_progress,
        })

    def instructions(self) -> int:
        return sum(cpu.totalInsts() for cpu in self.cpus)

    def check_progress(self) -> bool:
        """Memory refreshes for ever, so gem5 itself never stops if all threads sleep."""
        if self.seen == self.instructions():
            fail("no thread has run for 10 ms of simulated time")
        self.seen = self.instructions()
        return False

    def next_event(self) -> ExitEvent:
        self.simulator.run()
        event = ExitEvent.translate_exit_status(self.simulator.get_last_exit_event_cause())
        if event == ExitEvent.USER_INTERRUPT:
            fail("the simulation was interrupted")
        return event

    def advance(self, count: int) -> bool:
        """Runs that many instructions. False if the program exits first."""
        if count <= 0:
            return True
        self.simulator.schedule_max_insts(count)
        return bool(self.next_event() == ExitEvent.MAX_INSTS)


def fast_cores(cpu_type: CPUTypes = CPUTypes.ATOMIC) -> List[SimpleCore]:
    return [SimpleCore(cpu_type=cpu_type, core_id=i, isa=ISA.X86) for i in range(CORES)]


def detailed_cores() -> List[Any]:
    return [machine["make_core"](i) for i in range(CORES)]


def program_path(region: int) -> Path:
    path, result = HERE.parent / PROGRAMS[region][0], HERE.parent / "regions.json"
    present = json.loads(result.read_bytes()).get("fingerprint") if result.is_file() else None
    if present and present != FINGERPRINT:
        fail(f"{HERE.parent} holds other regions now: run 'hwsamp export' again")
    if not os.access(path, os.R_OK):
        fail(f"cannot read {path}: copy the whole result directory, and mind its permissions")
    return path


def check_status(run: Run) -> None:
    status = run.simulator.get_last_exit_event_code()
    if status == DIVERGED_STATUS:
        fail(f"the program left its recorded path (status {status}); gem5's warnings may name an "
             "instruction that it lacks")
    if status:
        fail(f"the program exited with status {status}")


def start_program(region: int) -> Tuple[Run, SwitchableProcessor]:
    """A simple CPU runs the part that only fills the caches. Ruby's ignore an atomic one."""
    caches = machine["make_caches"]()
    cores = {"warming": fast_cores(CPUTypes.TIMING if caches.is_ruby() else CPUTypes.ATOMIC),
             "cores": detailed_cores()}
    processor = SwitchableProcessor(switchable_cores=cores, starting_cores="warming")
    board = machine["make_board"](processor, caches)
    board.set_mem_mode(MemMode.TIMING if caches.is_ruby() else MemMode.ATOMIC)
    board.set_se_binary_workload(binary=BinaryResource(str(program_path(region))))
    if region in MARKERS:
        targets = [PcCountPair(*marker) for marker in MARKERS[region]]
        manager = PcCountTrackerManager(targets=targets)
        for core in cores["warming"] + cores["cores"]:
            core.add_pc_tracker_probe(targets, manager)
    return Run(board, cores["warming"] + cores["cores"]), processor


def simulate_threads(region: int) -> None:
    """The cores are switched while there is one thread: gem5 cannot hand over a cloned one."""
    run, processor = start_program(region)

    def reach(name: str) -> None:
        if run.next_event() != ExitEvent.SIMPOINT_BEGIN:
            check_status(run)
            fail(f"the program ended before the {name} of region {region}")

    reach("warm-up")
    processor.switch_to_processor("cores")
    reach("start")
    m5.stats.reset()
    if len(MARKERS[region]) > 2:
        reach("end")
    else:
        run.next_event()
        check_status(run)


def simulate_program(region: int) -> None:
    _, warmup, start, end = PROGRAMS[region]
    run, processor = start_program(region)
    is_running = run.advance(warmup)
    if is_running:
        processor.switch_to_processor("cores")
        is_running = run.advance(start - run.instructions())
    if is_running:
        m5.stats.reset()
        is_running = run.advance(end - run.instructions())
    m5.stats.dump()
    atexit.unregister(m5.stats.dump)
    if is_running:  # only its exit shows that it kept to the path
        processor.switch_to_processor("warming")
        is_running = run.advance(end - start)
    if not is_running:
        check_status(run)
    if end - run.instructions() > (end - start) / 100:  # gem5 does not count an exit
        fail(f"the program ended after {run.instructions()} instructions, before region {region} "
             f"did at {end}")


def position_input(run: Run, checkpoint: Optional[Path]) -> None:
    """gem5 restores no position in the input, so its descriptor is made to share that of ours."""
    if not STANDARD_INPUT:
        return
    run.simulator._instantiate()  # which opens it
    ours = os.open(STANDARD_INPUT, os.O_RDONLY)
    os.dup2(ours, 0)
    os.lseek(0, int((checkpoint / "input").read_text()) if checkpoint else 0, os.SEEK_SET)
    # Its standard input is opened before any file that a checkpoint names.
    theirs = [int(fd.name) for fd in Path("/proc/self/fd").iterdir()
              if int(fd.name) not in (0, ours) and fd.exists() and fd.samefile(STANDARD_INPUT)]
    os.dup2(0, min(theirs, default=ours))


def load_command(board: Any, checkpoint: Optional[Path] = None) -> None:
    command = arguments or COMMAND or fail("give the command that was profiled")
    directory = DIRECTORY if command is COMMAND and DIRECTORY else os.getcwd()
    program = os.path.join(directory, command[0]) if "/" in command[0] else command[0]
    path = next((entry[5:] for entry in ENVIRONMENT if entry.startswith("PATH=")), None)
    board.set_se_binary_workload(
        binary=BinaryResource(shutil.which(program, path=path) or fail(f"cannot find {program}")),
        arguments=command[1:],
        env_list=ENVIRONMENT,
        checkpoint=checkpoint,
    )
    process = board.get_processor().get_cores()[0].get_simobject().workload[0]
    process.cwd = directory
    process.input = STANDARD_INPUT or "cin"  # by name, or its fstat() fails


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


def start_command(checkpoint: Optional[Path], is_detailed: bool, markers: Any = None) -> Run:
    cores = detailed_cores() if is_detailed else fast_cores()
    board = machine["make_board"](BaseCPUProcessor(cores=cores),
                                  machine["make_caches"]() if is_detailed else NoCache())
    if markers:
        markers.setup_processor(board.get_processor())
    load_command(board, checkpoint)
    run = Run(board, cores)
    position_input(run, checkpoint)
    return run


def checkpoint_markers() -> Set[Region]:
    if not (HERE / "looppoint.json").is_file():
        fail("these regions have only programs, which need no checkpoint: run 'simulate.py N'")
    looppoint = LooppointJsonLoader(HERE / "looppoint.json")
    waiting = set(looppoint.get_regions())
    run = start_command(None, False, looppoint)
    while waiting and run.next_event() == ExitEvent.SIMPOINT_BEGIN:
        region = looppoint.get_current_region()
        if region in waiting:
            waiting.remove(region)
            save_checkpoint(region)
            save_restore_counts(region, looppoint)
    return waiting


def checkpoint_instructions() -> Set[Region]:
    waiting = {region: span[0] for region, span in SPANS.items() if span[0]}
    run, done = start_command(None, False), 0
    for region, count in sorted(waiting.items(), key=lambda item: item[1]):
        if not run.advance(count - done):
            break
        save_checkpoint(region)
        done = waiting.pop(region)
    return set(waiting)


def restore_markers(region: int) -> None:
    if region not in LIMITS:
        fail(f"there is no region {region} with markers that gem5 can use")
    checkpoint = existing_checkpoint(region)
    looppoint = LooppointJsonLoader(checkpoint / "restore.json")
    start = looppoint.get_regions()[str(region)].get_simulation().get_start()
    run = start_command(checkpoint, True, looppoint)
    run.simulator.schedule_max_insts(LIMITS[region])

    def reaches_marker() -> bool:
        event = run.next_event()
        if event == ExitEvent.MAX_INSTS:
            fail(f"region {region} has not ended after {LIMITS[region]} instructions")
        return bool(event == ExitEvent.SIMPOINT_BEGIN)

    if start.get_global() > 0:  # a count of 0 never fires
        if not reaches_marker():
            fail(f"the program ended before region {region} began")
        m5.stats.reset()
    if not reaches_marker() and region not in ENDS_AT_EXIT:
        fail(f"the program ended before region {region} did")


def restore_instructions(region: int) -> None:
    before, warmup, length = SPANS.get(region) or fail(f"there is no region {region}")
    run = start_command(existing_checkpoint(region) if before else None, True)
    if warmup:
        if not run.advance(warmup):
            fail(f"the program ended before region {region} began")
        m5.stats.reset()
    if not run.advance(length) and region not in ENDS_AT_EXIT:
        fail(f"the program ended before region {region} did")


def simulate(region: int, restores: bool) -> None:
    # The label tells 'hwsamp estimate' whose statistics these are, wherever they are copied to.
    # It is registered before gem5's dump, so it is written after it.
    atexit.register(append_to_statistics, f"# hwsamp regions {FINGERPRINT} region {region}")
    # gem5 aborts when a program faults. This leaves a trace of that for 'hwsamp estimate'.
    faulthandler.enable(os.open(STATISTICS, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600))
    if restores and PROGRAMS:
        atexit.register(append_to_statistics, "# hwsamp ran no program")
    if region in MARKERS and not restores:
        simulate_threads(region)
    elif region in PROGRAMS and not restores:
        simulate_program(region)
    elif SPANS:
        restore_instructions(region)
    else:
        restore_markers(region)


def take_word(word: str) -> bool:
    return arguments[:1] == [word] and bool(arguments.pop(0))


def load_machine() -> Dict[str, Any]:
    path = Path(arguments.pop(0)) if take_word("--machine") and arguments else HERE / "machine.py"
    if not path.is_file():
        fail(f"there is no {path}; 'hwsamp export' writes a machine.py")
    return runpy.run_path(str(path))


def main() -> None:
    os.umask(0o077)  # checkpoints and config.ini hold the command line
    if take_word("checkpoint"):
        missed = checkpoint_instructions() if SPANS else checkpoint_markers()
        if missed:
            fail(f"the program ended before regions {', '.join(map(str, sorted(missed)))}")
        return
    if take_word("whole"):
        run = start_command(None, True)
        run.next_event()
        check_status(run)
        return
    restores = take_word("restore")
    if not arguments or not arguments[0].isdecimal():
        sys.exit(__doc__)
    simulate(int(arguments.pop(0)), restores or bool(arguments))


arguments = sys.argv[1:]  # in the end, the command
machine = load_machine()
main()
