#!/usr/bin/env bats
# Regions at counted instructions, on the emulated PMU.
# shellcheck disable=SC2016 # jq has variables of its own
load ../common
load pmu

teardown() {
	unload_pmu
}

@test "without programs, regions --for champsim cuts one run at exact instruction counts" {
	load_pmu scripted_only=1 model=guest
	taskset 1 hwsamp regions -o out --for champsim --no-programs --interval 10M --max-k 3 -- \
		"$WORKLOADS/counted_phases"
	# The last period of 200,001 instructions never ends.
	expect_json out/regions.json '(.intervals.length | add) == 199800999 and
		(.provenance.command[0] | endswith("counted_phases")) and
		(.intervals.cluster | . == [.[(range(5) | 0), (range(6) | 5), (range(5) | 0), (range(4) | 16)]]) and
		all(.regions[]; .start == {kind: "instructions", count: (.interval * 1e7)}) and
		(.regions | map({(.function): (.weight * 100 | round)}) | add) ==
			{phase_a: 50, phase_b: 30, phase_c: 20}'
	hwsamp export out --format champsim
	hwsamp report out/sampling.hws | grep 'from source perf'
	expect_json out/regions.json '.notes == []'

	run -1 hwsamp regions -o failed --for dynamorio -- false
	[[ $output == *'ended with exit status 1'* && -s failed/sampling.hws ]]
}

@test "BPF misses no sample while the recorder, on the same CPU, adds Top-down groups" {
	load_pmu scripted_only=1 model=guest
	for _ in 1 2 3; do
		run -0 taskset 1 hwsamp record -o r --source bpf --user -e instructions -c 200001 -- \
			"$WORKLOADS/counted_phases"
		[[ $output == *'wrote 999 samples'* ]]
	done
	hwsamp regions -o out --interval 10M r
	expect_json out/regions.json '.regions[0].start.kind == "instructions" and
		any(.notes[]; contains("skips samples unseen"))'
}

@test "without programs, regions --for champsim is refused without a counter, before the program runs" {
	run -1 hwsamp regions -o out --for champsim --no-programs -- touch ran
	[[ $output == *'needs an instruction counter'*'try: '*exp-bbv* && ! -e ran && ! -e out ]]
}
