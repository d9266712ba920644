#!/usr/bin/env bats
# Top-down analysis of live counts, from the emulated PMU with four counters and no fixed ones.
load ../common
load pmu

# Events per cycle, and the percentages that Skylake's formulas make of them.
PAUSING=(others=0 0xc0=0.02 0x019c=0.04 0x010e=0.084 0x02c2=0.08 0x010d=0.001 0x040004a3=0.9
	0x140014a3=0.009 0x0159=0.95 0x40cc=0.006 0xc5=0.00001 0x010401c3=0.00001)
PAUSING_TREE='{bottleneck: "tma_slow_pause", ipc: 0.02, frontend_bound: 1, bad_speculation: 0.2,
	backend_bound: 96.8, retiring: 2, core_bound: 95.8, serializing_operation: 95, slow_pause: 84}'
GUESSING=(others=0 0xc0=1.1 0x019c=0.4 0x010e=2.8 0x02c2=1.2 0x010d=0.1 0x040004a3=0.2
	0x140014a3=0.1 0x0159=0 0x40cc=0 0xc5=0.018 0x010401c3=0.002)
GUESSING_TREE='{bottleneck: "tma_branch_mispredicts", ipc: 1.1, frontend_bound: 10,
	bad_speculation: 50, backend_bound: 10, retiring: 30, branch_mispredicts: 45, machine_clears: 5}'
USUAL_LEVEL_1='frontend_bound: 12.5, bad_speculation: 7.5, backend_bound: 40, retiring: 40'
REGIONS='[.regions[] | "\(.function) \(.bottleneck)"] |
	contains(["spin_first tma_branch_mispredicts", "spin_second tma_slow_pause"])'

# Whether a tree has this bottleneck and IPC, and these nodes within 2 points.
# shellcheck disable=SC2016
LIKE='def node($name): first(.nodes[] | select(.name == "tma_" + $name));
	def like($want): . as $tree | .bottleneck == $want.bottleneck and
		(.ipc - $want.ipc | fabs) < 0.05 * $want.ipc
		and all($want | del(.bottleneck, .ipc) | to_entries[];
			.key as $name | ($tree | node($name).percent // 1e9) - .value | fabs <= 2);
	def task($name): first(.tasks[] | select(.comm == $name));'

setup_file() {
	load_pmu counters=4 fixed_counters=0
}

teardown_file() {
	unload_pmu
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export XDG_DATA_HOME=$PWD XDG_DATA_DIRS=$PWD
	started=()
	paranoid=$(sysctl -n kernel.perf_event_paranoid)
}

teardown() {
	sysctl -q kernel.perf_event_paranoid="$paranoid"
	[[ ! -d $PMU_PARAMETERS ]] || pmu_set fault none
	((${#started[@]})) || return 0
	kill "${started[@]}"
	wait "${started[@]}" || true
}

# usage: given_time SECONDS FUNCTION [ARGUMENT...]
# A busy host gives the guest few turns a second, so a check may be repeated, aloud, with longer runs.
given_time() {
	local factor
	for factor in 1 4 16; do
		SPAN=$(awk "BEGIN { print $1 * $factor }")
		"${@:2}" && return
		echo "# ${*:2} failed with runs of $SPAN s" >&3
	done
	false
}

is_named() {
	[[ $(<"/proc/$1/comm") == "$2" ]]
}

# usage: start CPU NAME STEP...   Returns when the script is in force.
start() {
	taskset -c "$1" nice -n 10 "$WORKLOADS/scripted" "${@:3}" "name=$2" spin=600 3>&- &
	started+=($!)
	eventually 30 is_named $! "$2"
}

two_tasks_have_their_trees() {
	hwsamp tma --json --user -a --duration "$SPAN" --source "$1" >out &&
		expect_json out "$LIKE (task(\"pausing\").trees[0] | like($PAUSING_TREE)) and
			(task(\"guessing\").trees[0] | like($GUESSING_TREE))"
}

@test "tma: two tasks that share a CPU each get their own tree, from BPF and from per-task events" {
	start 1 pausing "${PAUSING[@]}"
	start 1 guessing "${GUESSING[@]}"
	given_time 2 two_tasks_have_their_trees bpf
	given_time 2 two_tasks_have_their_trees perf
}

has_level_1_from_bpf() {
	hwsamp tma -l 1 --json --user --source bpf -- "$WORKLOADS/scripted" "spin=$SPAN" >out &&
		expect_json out "$LIKE .trees[0] | like({bottleneck: \"tma_backend_bound\", ipc: 1.5, $USUAL_LEVEL_1})"
}

@test "tma: counters that are slow to read, as under a hypervisor, still give a tree" {
	pmu_set fault slow-reads
	given_time 0.5 has_level_1_from_bpf
}

each_phase_has_its_tree() {
	hwsamp record -o recording --user -e cycles -c 1000000 -- \
		"$WORKLOADS/scripted" "${GUESSING[@]}" "spin=$SPAN" "${PAUSING[@]}" "spin=$SPAN" &&
		hwsamp tma recording -I "$(awk "BEGIN { print 400 * $SPAN }")" --json >lines &&
		jq -s . lines >out &&
		expect_json out "$LIKE ([last.tasks[0].phases[].trees[0]] |
			any(like($GUESSING_TREE)) and any(like($PAUSING_TREE))) and
			(.[:-1] | map(.trees[0].path[0]) | contains([\"tma_bad_speculation\", \"tma_backend_bound\"]))" &&
		hwsamp regions -o regions --max-k 2 recording &&
		expect_json regions/regions.json "$REGIONS"
}

@test "tma: a task that changes bottleneck gets a tree for each phase, in reports and regions too" {
	given_time 1.25 each_phase_has_its_tree
	hwsamp report recording --json >out
	expect_json out "$LIKE [.tasks[0].phase_totals[].top_down[0] | values] |
		any(like($GUESSING_TREE)) and any(like($PAUSING_TREE))"
	hwsamp report recording | grep -E '^ +[A-Z] spin_second .*Slow PAUSE$'
}

reaches_the_leaf() {
	hwsamp tma --json --user --tables "$SHARED/tma/pmu-events" -- \
		"$WORKLOADS/scripted" "spin=$SPAN" >out &&
		expect_json out "$LIKE .trees[0] | like({bottleneck: \"tma_mem_latency\", ipc: 1.5,
			$USUAL_LEVEL_1, dram_bound: 22, mem_latency: 35}) and
			node(\"mem_latency\").measured_percent > 2 * (node(\"port_0\").measured_percent // 0)"
}

@test "tma: drill-down reaches a leaf of the full tree in one run, and spends the counters on it" {
	need_shared tma
	given_time 2.5 reaches_the_leaf
}

nobody_gets_level_1() {
	setpriv --reuid 65534 --regid 65534 --clear-groups \
		hwsamp tma -l 1 --json -- sh -c "$WORKLOADS/scripted spin=$SPAN; true" >out &&
		expect_json out "$LIKE task(\"scripted\").trees[0] |
			like({bottleneck: \"tma_backend_bound\", ipc: 1.5, $USUAL_LEVEL_1})"
}

@test "tma: a user without root gets a child's tree, with the NMI watchdog holding a counter" {
	sysctl -q kernel.perf_event_paranoid=2
	pmu_set watchdog 1
	given_time 0.4 nobody_gets_level_1
	expect_json out '.caveats == ["Only user mode was counted."]'
	hwsamp doctor --json >out
	expect_json out '.checks | map({(.name): .}) | add |
		(.top_down.detail | test("Coffee Lake.* 3 general")) and (.top_down_tables.remedy | test("tables install"))'
}

each_core_has_its_tree() {
	hwsamp tma -l 2 --json --user --source "$1" --cpuid GenuineIntel-6-97-2 -a --duration "$SPAN" >out &&
		expect_json out "$LIKE task(\"big\").trees | map(.pmu) == [\"cpu_core\"] and (.[0] |
			like({bottleneck: \"tma_memory_bound\", ipc: 1.5, $USUAL_LEVEL_1, memory_bound: 30}))" &&
		expect_json out "$LIKE task(\"small\").trees | map(.pmu) == [\"cpu_atom\"] and (.[0] |
			like({bottleneck: \"tma_ifetch_latency\", ipc: 1.5, frontend_bound: 60, ifetch_latency: 50}))"
}

@test "tma: a hybrid CPU gets a tree for each kind of core, with slots leading on the P-core" {
	load_pmu model=hybrid
	start 0 big
	start 1 small 0x71=3 0x74=0.5 0xc2=1 0x7271=2.5
	given_time 0.4 each_core_has_its_tree bpf
	given_time 0.8 each_core_has_its_tree perf
}

@test "tma: without a PMU it says so, and so does a recording" {
	unload_pmu
	run -1 hwsamp tma -- touch ran
	[[ $output == *'exposes no PMU'*'try: enable the virtual PMU'* && ! -e ran ]]
	hwsamp record --user -o recording -- true
	run -1 hwsamp tma recording
	[[ $output == *'exposes no PMU'* ]]
	hwsamp report recording --json >out
	expect_json out '.top_down.trees == null and none(.tasks[]; .top_down != null)'
}
