"""The machine that you study. hwsamp writes this file only where there is none, so edit it freely.

'simulate.py --machine FILE N' takes another.
"""
from gem5.components.boards.abstract_board import AbstractBoard
from gem5.components.boards.simple_board import SimpleBoard
from gem5.components.cachehierarchies.abstract_cache_hierarchy import AbstractCacheHierarchy
from gem5.components.cachehierarchies.classic.private_l1_private_l2_cache_hierarchy import (
    PrivateL1PrivateL2CacheHierarchy,
)
from gem5.components.memory import DualChannelDDR4_2400
from gem5.components.processors.abstract_processor import AbstractProcessor
from gem5.components.processors.base_cpu_core import BaseCPUCore
from gem5.components.processors.cpu_types import CPUTypes
from gem5.components.processors.simple_core import SimpleCore
from gem5.isas import ISA


def make_core(core_id: int) -> BaseCPUCore:
    """For another pipeline, set parameters such as core.get_simobject().numROBEntries."""
    return SimpleCore(cpu_type=CPUTypes.O3, core_id=core_id, isa=ISA.X86)


def make_caches() -> AbstractCacheHierarchy:
    return PrivateL1PrivateL2CacheHierarchy(l1d_size="32KiB", l1i_size="32KiB", l2_size="1MiB")


def make_board(processor: AbstractProcessor, caches: AbstractCacheHierarchy) -> AbstractBoard:
    memory = DualChannelDDR4_2400(size="4GiB")  # a checkpoint needs the size that it was taken with
    return SimpleBoard(clk_freq="3GHz", processor=processor, memory=memory, cache_hierarchy=caches)
