#!/usr/bin/env bats
# Mixes, and the filters that take them apart again.
load ../common
load stress

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	record_report family -- "$WORKLOADS/family" 0.1 >threads
	record_report hop -- "$LIVES" hop 0.3
	hwsamp merge -o mix.hws family.hws hop.hws family.hws
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$BATS_FILE_TMPDIR"/* .
	family=$(jq .samples family.json) hop=$(jq .samples hop.json)
}

report() { hwsamp report "$1" --json "${@:2}" >r.json; }
samples() { hwsamp report mix.hws --json "$@" | jq .samples; }

@test "a recording merged with itself has twice the tasks and twice the samples" {
	hwsamp merge -o twice.hws family.hws family.hws
	report twice.hws
	# shellcheck disable=SC2016
	expect_json r.json --slurpfile one family.json '$one[0] as $one |
		.samples == 2 * $one.samples and (.tasks | length) == 2 * ($one.tasks | length) and
		[.functions[] | [.name, .samples]] == [$one.functions[] | [.name, 2 * .samples]] and
		([.tasks[].id] | unique | length) == (.tasks | length) and
		all(.tasks[]; .id == .workload * 4294967296 + .tid)'
}

@test "a merge of merges numbers its workloads in the order given, also onto one of its inputs" {
	hwsamp merge -o mix.hws hop.hws mix.hws - <"$BATS_FILE_TMPDIR/mix.hws"
	report mix.hws
	expect r "[.workloads[] | [.workload, .samples]] ==
		([$hop, $family, $hop, $family, $family, $hop, $family] | to_entries | map([.key, .value]))"
	hwsamp view mix.hws | cut -d ' ' -f 1 | sort -c -n
	hwsamp report mix.hws | grep -E "W5 +$LIVES hop"
}

@test "workloads begin together, or keep their distance by the clock" {
	first() { hwsamp view "$1" --workload "$2" | awk 'NR == 1 { print $1 }'; }
	expect_same "$(first mix.hws 0)" "$(first mix.hws 1)"
	hwsamp merge --align clock -o clock.hws family.hws hop.hws
	report clock.hws
	expect r "(.end_ns - .start_ns) - ($(jq .end_ns hop.json) - $(jq .start_ns family.json)) | fabs < 5e6"
	run -1 hwsamp merge --align parts -o parts.hws family.hws hop.hws
	[[ $output == *"not two parts of one recording"* ]]
}

@test "each run has its own id, which a mix keeps" {
	ids() { hwsamp view "$1" | grep -o ' run_id=[1-9][0-9]*' | sort -u; }
	[[ $(ids mix.hws | wc -l) == 2 ]]
	expect_same "$(ids mix.hws)" "$(ids family.hws && ids hop.hws)"
}

@test "a rotated mix can be joined again, however it was aligned" {
	for how in start clock; do
		hwsamp merge --align $how --rotate-every 0.1 -o $how family.hws hop.hws
		[[ -e $how.0003 ]]
		hwsamp merge --align parts -o whole.hws $how.0*
		report whole.hws
		expect r "[.workloads[].samples] == [$family, $hop]"
	done
}

@test "identities survive when the mix is read core by core" {
	hwsamp view mix.hws | grep ' sample ' | sort >whole
	cut -d ' ' -f 2 whole | sort -u | while read -r cpu; do
		hwsamp view mix.hws --cpu "${cpu#cpu}" | grep ' sample '
	done | sort | cmp - whole
}

@test "filters choose workloads, tasks, processes and names" {
	read -r _ pid tid < <(grep ^second threads)
	wanted=$(jq ".tasks[] | select(.tid == $tid).samples" family.json)
	[[ $(samples --workload 0,W2) == $((2 * family)) && $(samples --workload 1-5) == $((hop + family)) ]]
	[[ $(samples --task "W2.T$tid") == "$wanted" && $(samples --task $((2 << 32 | tid))) == "$wanted" ]]
	[[ $(samples --pid "$pid" --comm second) == $((2 * wanted)) ]]
	report mix.hws --workload 2 --comm second
	expect r '[.workloads[].workload] == [2] and in("spin_second") > 50 and in("spin_first") == 0'
	[[ $(hwsamp view mix.hws --task "w2.t$tid" | grep -E ' (sample|comm|exit) ' | cut -d ' ' -f 3 | sort -u) == "W2.T$tid" ]]
	run -0 hwsamp report mix.hws --cgroup /no/such
	[[ $output == *"the filter keeps none of the $((2 * family + hop)) samples"* ]]
}

@test "times split a recording with no sample lost or counted twice" {
	middle=$(hwsamp view mix.hws --workload 1 | awk '/ sample / && ++n == 101 { print $1 }')
	[[ $(samples --workload 1 --time "-@$middle") == 100 ]]
	[[ $(samples --workload 1 --time "@$middle-") == $((hop - 100)) ]]
	(($(samples --time -0.1) + $(samples --time 100ms-0.2s) + $(samples --time .2-) == 2 * family + hop))
	(($(samples --time 0.2-) < 2 * family + hop))
}

@test "a filtered merge holds what the same filter reports" {
	facts() { jq -c '.samples, .functions, [.workloads[] | [.workload, .samples]], [.tasks[] | [.id, .samples]]' r.json; }
	for filter in --workload=2 '--workload=1-2 --time=0.05-' --comm=second "--cpu=$(hwsamp view hop.hws | awk '/ sample / { cpu = $2 } END { print substr(cpu, 4) }')"; do
		# shellcheck disable=SC2086
		hwsamp merge -o part.hws family.hws hop.hws family.hws $filter
		# shellcheck disable=SC2086
		report mix.hws $filter
		expect r ".samples > 0 and .samples <= 2 * $family + $hop"
		facts >wanted
		report part.hws
		facts | diff wanted -
	done
	hwsamp merge -o part.hws mix.hws --workload 1
	[[ $(hwsamp view part.hws | cut -d ' ' -f 3 | cut -d . -f 1 | sort -u) == W1 ]]
	run -0 hwsamp merge -o part.hws mix.hws --comm nobody
	[[ $output == *"the filter keeps none of"* ]]
}

@test "regions takes the same filters" {
	run -0 hwsamp regions -o out mix.hws --workload 2 --time -1000
	[[ $output == *"taking "* && $output != *"taking hop"* ]]
	run -0 hwsamp regions -o out mix.hws --workload 1
	[[ $output == *"taking hop"* ]]
	run -2 hwsamp regions -o out --cpu 0 -- true
}

@test "a filter that makes no sense is a usage error" {
	for option in --cpu=3-1 --cpu= --cpu=1,,2 --cpu=4294967296 --task=W1 --task=W1.T --time=5 \
		--time=2-1 --time=1e99- --time=@- --workload=x --cgroup= --pid=-1; do
		run -2 hwsamp view mix.hws "$option"
	done
}

@test "a bad input leaves the output alone, and a truncated one is still called so in the mix" {
	run -1 hwsamp merge -o mix.hws family.hws threads
	[[ $output == *"threads is not a recording"* && ! -e mix.hws.old ]]
	head -c -10 hop.hws >cut.hws
	hwsamp merge -o m.hws family.hws cut.hws
	report m.hws
	expect r 'any(.caveats[]; test("^W1: cut.hws is truncated"))'
}

@test "a perf.data is converted, and needs its binaries no more" {
	cp "$SPINNER_A" program
	perf record -q -N -e cpu-clock:u -F 1000 -o perf.data -- ./program 0.1
	hwsamp report perf.data --json >direct.json
	hwsamp merge -o converted.hws perf.data
	hwsamp merge -o m.hws hop.hws perf.data
	rm program
	report converted.hws
	expect r 'in("spin_a") > 50 and .source == "perf.data"'
	expect_same "$(jq -c '.functions, .objects' r.json)" "$(jq -c '.functions, .objects' direct.json)"
	report m.hws --workload 1
	expect_same "$(jq -c .functions r.json)" "$(jq -c .functions direct.json)"
}

@test "real branch stacks and fork storms survive conversion" {
	need_shared perfdata
	for name in lbr-skylakesp-multiproc systemwide-fork-storm pebs-load-latency; do
		hwsamp merge -o m.hws "$SHARED/perfdata/$name.data"
		for file in m.hws "$SHARED/perfdata/$name.data"; do
			hwsamp report "$file" --json |
				jq -c '[.samples, .lost, .objects, .branches, [.tasks[] | [.pid, .tid, .comm, .samples]]]' | cksum
		done >sums
		[[ $(uniq sums | wc -l) == 1 ]]
	done
}
