# Input: `report --json`. Prints the figures that differ from those in $expected.
def top(key): group_by(key) | map((.[0] | key) + {samples: (map(.samples) | add)});
def first_ten(order): sort_by(-.samples, order) | .[:10];

$expected[0] as $want
| (.tasks | top({pid})) as $pids
| (.tasks | top({pid, tid})) as $threads
| .branches as $stacks
| {
    source: [.source, "perf.data"],
    whole: [[.truncated, .damaged_chunks], [false, 0]],
    samples: [.samples, $want.samples],
    lost: [.lost, ($want.lost | add)],
    losses: [(.losses | [.records, .samples, .times_throttled, .late_but_kept]),
             [$want.lost.lost_records_sum, $want.lost.lost_samples_sum, $want.records.THROTTLE, 0]],
    machine: [(.workloads[0] | [.cpu, .arch, .kernel]), ($want.cpu | [.description, .arch, .kernel])],
    events: [(.workloads[0].events | map(.precise_ip)), ($want.events | map(.precise_ip))],
    pids: [($pids | length), $want.distinct_pids],
    threads: [($threads | length), $want.distinct_threads],
    top_pids: [($pids | first_ten(.pid)), $want.top_pids],
    top_threads: [($threads | first_ten([.pid, .tid])), $want.top_threads],
    top_objects: [(.objects | first_ten(.object) | map({object, build_id, samples} | if .object == "[kernel]" or .build_id == null
                                       then del(.build_id) else . end)), $want.top_objects],
    entries: [$stacks.entries, $want.branch_entries],
    loads: [(.loads // {samples: 0} | [.samples, (.samples * (.mean_cycles // 0) | round)]),
            ($want.memory_samples | if . then [length, (map(.weight) | add)]
                                    else [0, 0] end)],
  } + if $want.branches then $want.branches as $branches | {
    max_depth: [$stacks.max_depth, $branches.max_depth],
    empty_stacks: [$stacks.empty_stacks, $branches.samples_with_empty_stack],
    zero_entries: [$stacks.zero_entries, $branches.zero_entries],
    mispredicted: [$stacks.mispredicted // 0, $branches.mispredicted],
    by_branch: [($stacks.mispredicting | map(.mispredicted) | add // 0), $branches.mispredicted],
    cycles: [$stacks.cycles // 0, $branches.cycles_sum],
    pairs: [$stacks.pairs, $branches.pairs],
    distinct_ranges: [($stacks.ranges | length), $branches.distinct_ranges],
    top_ranges: [$stacks.ranges[:10], $branches.top_ranges],
  } else {ranges: [$stacks.ranges, []]} end
| to_entries[] | select(.value[0] != .value[1]) | "\($want.file) \(.key): \(.value[0]), not \(.value[1])"
