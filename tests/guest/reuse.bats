#!/usr/bin/env bats
# Real debug-register traps, with the emulated PMU giving addresses and counts of accesses.
load ../common
load pmu

setup_file() {
	insmod "$HWSAMP_KO"
}

teardown() {
	unload_pmu
}

teardown_file() {
	rmmod hwsamp
}

# shellcheck disable=SC2016 # for jq
DEFINITIONS='
	def halved_at: first(.curve[] | select(.miss_ratio < 0.5)).bytes;
	def knee_near($kib): (halved_at / 1024 / $kib - 1 | fabs) <= 0.1;
	def phase($name): .tasks[0].phases[] | select(.function == $name);
	def only_distance($lines): all(.histogram[]; .from < $lines and $lines - 1 <= .to);'

# usage: measure [OPTION...] -- SECONDS STEP...
measure() {
	local options=()
	while [[ $1 != -- ]]; do options+=("$1"); shift; done
	hwsamp reuse --json --reuse-period 10007 -e cpu-clock --user "${options[@]}" -- \
		"$WORKLOADS/working_sets" "${@:2}" >out.json
}

holds_four_registers() {
	(($(find "/proc/$1/fd" -lname '*perf_event*' | wc -l) == 4))
}

expect() {
	expect_json out.json "$DEFINITIONS $1"
}

@test "two working sets show their knees within 10%, each in its own phase" {
	load_pmu
	hwsamp record --reuse --user -o sets.hws -- "$WORKLOADS/working_sets" 0 samples=2000 a=200 b=6000
	hwsamp reuse sets.hws --json >out.json
	jq -c "$DEFINITIONS"'.tasks[0].phases[] | [.function, halved_at, .samples]' out.json
	expect 'phase("cycle_a") | knee_near(200)'
	expect 'phase("cycle_b") | knee_near(6000)'
	expect '.samples.dropped_disordered == 0'
	expect 'phase("cycle_b").pairs[0] | (.use, .reuse) | startswith("cycle_b+")'
	run -0 hwsamp report sets.hws
	[[ $output == *'Miss ratio'*' cycle_b'* ]]

	# A load takes at least one instruction, so no less than a pass will do.
	hwsamp regions -o regions --max-k 2 sets.hws
	expect_json regions/regions.json '[.regions[] | select(.function == "cycle_b")]
		| length > 0 and all(.suggested_warmup > 96000)'
}

@test "reuses far longer than the period survive eviction, migration and unmapping" {
	load_pmu scripted_only=1
	measure --reuse-period 1009 -- 0 hop remap a=1000
	expect '.samples.evicted > .samples.reused and .samples.reused > 5 and only_distance(16000)'
	# The last pass is 16 periods long, so some of its lines are surely watched at the exit.
	expect '.samples.never_reused > 0'
}

@test "children and new programs are followed, with the registers that a debugger leaves" {
	load_pmu scripted_only=1
	# On a fast host, a fixed amount of work can end before the child is found.
	measure --watchpoints 2 -- 0 a=2 hold=2 fork samples=20 a=4 exec b=8
	expect '[.tasks[].histogram[].from] | sort == [31, 63, 126]'
	measure --watchpoints 1 -- 0 hold=3 a=1000
	expect 'only_distance(16000) and .samples.reused > 0 and .samples.evicted > 0'
}

@test "a running process is measured, and what it has not yet reused is unfinished" {
	load_pmu scripted_only=1
	"$WORKLOADS/working_sets" 100 a=64000 3>&- &
	eventually 20 grep -q emulated_pmu "/proc/$!/maps"
	hwsamp reuse --json -e cpu-clock --user -a --duration 1 >out.json
	kill $! && wait $! || true
	expect '.tasks[] | select(.comm == "working_sets") | .samples
		| .unfinished > 0 and .never_reused == 0'
}

@test "a debugger that holds every register is named" {
	load_pmu scripted_only=1
	"$WORKLOADS/working_sets" 100 hold=4 a=1 3>&- &
	eventually 20 holds_four_registers $!
	run -1 hwsamp reuse -e cpu-clock --user -p $!
	kill $! && wait $! || true
	[[ $output == *'all debug registers'*'are taken'* ]]
}

@test "a reuse that the clock does not count is dropped and counted" {
	load_pmu scripted_only=1
	measure -- 0 a=2 uncounted b=2
	expect '.samples.dropped_disordered > 0 and only_distance(32)'
}

@test "a program with no script is measured too, while the emulated PMU steps it" {
	load_pmu
	# A trace gives an address only if it meets an access, so the program needs many of them.
	cp "$(command -v hwsamp)" input
	hwsamp reuse --json --user --reuse-period 1000003 -- gzip -1 input >out.json
	expect '.samples.reused > 10'
}

@test "without precise memory events it refuses, and doctor says the same" {
	run -1 hwsamp reuse -- true
	[[ $output == *'no hardware counters, so no precise memory events'* ]]
	load_pmu model=guest
	run -1 hwsamp reuse -- true
	[[ $output == *'has no precise memory events'* ]]
	load_pmu model=zen4
	run -1 hwsamp reuse -- true
	[[ $output == *"AMD's IBS"* ]]
	load_pmu
	hwsamp doctor --json >out.json
	expect '.checks[] | select(.name == "reuse") | .available'
}

@test "on a hybrid CPU the clock follows the thread from one kind of core to the other" {
	load_pmu model=hybrid scripted_only=1
	measure -- 0 hop a=1000
	expect '.samples.reused > 5 and only_distance(16000)'
}
