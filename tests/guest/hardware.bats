#!/usr/bin/env bats
# Branch stacks, precise samples and their traps, through the perf core and the emulated PMU.
load ../common
load pmu

SOURCES=(kmod bpf perf)

setup_file() {
	[[ -d /sys/module/hwsamp ]] || insmod "$HWSAMP_KO"
}

teardown_file() {
	eventually 10 rmmod hwsamp
}

teardown() {
	unload_pmu
}

# Prints each distinct sample of the recording r once, with its count.
distinct_samples() {
	hwsamp view r | sed -En 's/ (comm|at|object)=[^ ]*//g; s/.* sample pid=[0-9]* //p' |
		sort | uniq -c | sed 's/^ *//'
}

# Prints the name and precise level of each stream, then the topic of each note.
obtained() {
	hwsamp view r | sed -En 's/.* stream .*name=([^ ]*).*precise_ip=(.).*/\1:\2/p
		s/.* note .*topic=(evidence[^ ]*).*/\1/p' | xargs
}

@test "each source delivers scripted stacks, addresses and latencies field for field" {
	load_pmu scripted_only=1
	local script=('sample=0x401000,0x7f0000001238,250,0x268100242') flags=-M full=
	for i in {1..32}; do
		script+=("branch=$((0x402000 + 64 * i)),$((0x403000 + i)),$((2000 * i)),$((i % 2))")
		printf -v full '%s,0x%x/0x%x/%s/%d' "$full" $((0x402000 + 64 * i)) $((0x403000 + i)) \
			"${flags:i%2:1}" $((2000 * i))
	done
	script+=('sample=0x401010,0x8,70000,0x142' 'branch=0x405000,0x404000,1,0' 'sample=0x401020')
	cat >expected <<-EOF
		10 ip=0x401000 period=1000 event=instructions exact=1 branches=${full#,}
		5 ip=0x401000 period=1000 event=mem-loads exact=1 address=0x7f0000001238 latency=250 data_source=0x268100242
		10 ip=0x401010 period=1000 event=instructions exact=1 branches=0x405000/0x404000/-/1
		5 ip=0x401010 period=1000 event=mem-loads exact=1 address=0x8 latency=70000 data_source=0x142
		10 ip=0x401020 period=1000 event=instructions exact=1
		5 ip=0x401020 period=1000 event=mem-loads exact=1
	EOF
	for source in "${SOURCES[@]}"; do
		echo "source $source"
		taskset -c 1 hwsamp record --no-tma -o r --source "$source" --memory -c 1000 -- \
			"$WORKLOADS/scripted" "${script[@]}" 0xc0+30000 0x81d0+15000
		distinct_samples | diff expected -
	done
	# A fixed period and simple fields invite large PEBS, which only a ring can take.
	[[ $(pmu_get produced) == 135 && $(pmu_get bypassed) == 0 ]]
}

# usage: overfill_ring SOURCE STEP...
overfill_ring() {
	pmu_set produced 0
	pmu_set throttled 0
	# shellcheck disable=SC2016 # The command stops the recorder, which is its parent.
	hwsamp record --no-tma -o r --source "$1" -c 1000 --ring-size 4Ki -- sh -c \
		'kill -STOP $PPID; "$@"; kill -CONT $PPID' sh taskset -c 1 \
		"$WORKLOADS/scripted" sample=0x401000 branch=0x401080,0x401000 "${@:2}"
	hwsamp report --json r >totals
}

@test "what the PMU produced is recorded or counted as lost" {
	load_pmu scripted_only=1
	for source in "${SOURCES[@]}"; do
		overfill_ring "$source" 0xc0+300000
		[[ $(pmu_get produced) == 300 ]]
		expect_json totals '.samples > 0 and .lost > 0 and .samples + .lost == 300'
	done
}

@test "throttling adds to the losses of a full perf ring only, and at most two each time" {
	load_pmu scripted_only=1
	limit_sample_rate 5000
	for source in "${SOURCES[@]}"; do
		overfill_ring "$source" 0xc0=1 await=300
		local least most throttlings
		least=$(pmu_get produced) most=$least throttlings=$(pmu_get throttled)
		((throttlings > 0))
		[[ $source != perf ]] || most=$((least + 2 * throttlings))
		expect_json totals ".lost > 0 and (.samples + .lost | $least <= . and . <= $most)"
	done
}

@test "each source tells of throttling when the kernel lowers its limit during a run" {
	load_pmu scripted_only=1
	for source in "${SOURCES[@]}"; do
		limit_sample_rate "$DEFAULT_MAX_RATE"
		pmu_set throttled 0
		# shellcheck disable=SC2016
		run -0 hwsamp record --no-tma -o r --source "$source" -c 100000 -- sh -c \
			'echo 500 >$0; exec "$@"' "$MAX_RATE" "$WORKLOADS/scripted" sample=0 0xc0=1 spin=0.1
		(($(pmu_get throttled) > 0))
		[[ $output == *"throttled sampling $(pmu_get throttled) times"* ]]
	done
	run -0 hwsamp record --no-tma -o r -F 4000 -- true
	[[ $output == *'sampling at 500 Hz'* ]]
	hwsamp view r | grep ' frequency=500 '
}

@test "a counter that is crowded off the PMU is told of, and comes back" {
	load_pmu scripted_only=1 counters=1 fixed_counters=0
	# It sleeps without a child, with which the kernel could swap its counter for a copy.
	mkfifo silence
	cat >crowd <<-EOF
		echo 1 >$PMU_PARAMETERS/watchdog
		read -t 0.1 <>silence
		echo 0 >$PMU_PARAMETERS/watchdog
		exec $WORKLOADS/scripted 0xc0=1 sample=0 await=1
	EOF
	for source in kmod bpf; do
		run -0 hwsamp record --no-tma -o r --source $source -- bash crowd
		[[ $output == *'throttled sampling '* && $output != *'wrote 0 samples'* ]]
	done
}

@test "evidence steps down to what arrives, and the recording says why" {
	load_pmu max_precise=1 fault=empty-stacks scripted_only=1
	run -0 hwsamp record --no-tma -o r -- true
	[[ $output == *'evidence precise'* && $(obtained) == 'instructions:1 evidence.branches' ]]
	pmu_set max_precise 0
	run -1 hwsamp record --no-tma -o r --memory -- true
	[[ $output == *'no addresses or latencies of loads'* ]]
	pmu_set fault no-interrupts
	run -0 hwsamp record --no-tma -o r -- true
	[[ $output == *'evidence timer'* ]]
	hwsamp report r | grep 'cycles opens, but gives no samples'
}

@test "a task is sampled on both kinds of core, and grouped loads leave the module out" {
	load_pmu model=hybrid scripted_only=1
	local work=("$WORKLOADS/scripted" 'sample=0x401000,0x8,9,0x142' 0xc0+5000 0x81d0+3000)
	# shellcheck disable=SC2016
	local on_both=(sh -c 'taskset -c 0 "$@"; taskset -c 1 "$@"' sh "${work[@]}")
	events() { distinct_samples | sed -E 's/ .*event=([^ ]*).*/ \1/' | xargs; }

	hwsamp record -o r --source kmod -a -c 1000 -- "${on_both[@]}"
	[[ $(events) == '5 cpu_atom/instructions/ 5 cpu_core/instructions/' ]]
	for options in '' '--source bpf'; do
		# shellcheck disable=SC2086
		run -0 hwsamp record -o r $options --memory -c 1000 -- "${on_both[@]}"
		[[ -n $options || $output == *'through perf'* ]]
		[[ $(events) == '5 cpu_atom/instructions/ 3 cpu_atom/mem-loads/ 5 cpu_core/instructions/ 3 cpu_core/mem-loads/' ]]
	done
	[[ $(obtained) == *'cpu_core/mem-loads/:2 cpu_atom/mem-loads/:3' ]]
}

@test "AMD gives branches from its counters and loads from IBS, in the mode asked for" {
	load_pmu model=zen4 scripted_only=1
	grep -q AuthenticAMD /proc/cpuinfo
	hwsamp record --no-tma -o r -a --user --memory -c 1600 -- taskset -c 1 "$WORKLOADS/scripted" \
		sample=0x401000,0x8,9,0x142 branch=0x401080,0x401000,7,1 0xc0+16000
	diff - <(distinct_samples) <<-EOF
		10 ip=0x401000 period=1600 event=ibs_op/cnt_ctl=1/ exact=1 address=0x8 latency=9 data_source=0x142
		10 ip=0x401000 period=1600 event=instructions branches=0x401080/0x401000/M/0
	EOF
	hwsamp record --no-tma -o r -a --user -e cycles:pp -c 1600000 -- "$WORKLOADS/scripted" \
		sample=0xffffffff81000000 sample=0x401000 spin=0.05
	run -0 distinct_samples
	[[ $output == *' ip=0x401000 '* && $output != *ip=0xffff* ]]
}

failed_subjects() {
	jq -r '[.findings[] | select(.verdict == "fail") | "\(.source):\(.subject)"] | join(",")' verdicts
}

@test "doctor --verify passes a sound PMU, and names each fault of a broken one" {
	load_pmu
	hwsamp doctor --verify --json >verdicts
	expect_json verdicts '.verdict == "pass" and (.findings | length == 17 and all(.verdict == "pass"))'

	for fault in overcount wrong-branches skid; do pmu_set fault $fault; done
	run -1 bash -c 'hwsamp doctor --verify --json >verdicts'
	local each_source
	each_source=$(printf ',%s:branch stacks,%s:precise IPs' kmod kmod bpf bpf perf perf)
	[[ $(failed_subjects) == "null:instructions,null:branches$each_source" ]]

	for fault in none empty-stacks wrong-addresses; do pmu_set fault $fault; done
	run -1 bash -c 'hwsamp doctor --verify --json >verdicts'
	each_source=$(printf ',%s:branch stacks,%s:load addresses' kmod kmod bpf bpf perf perf)
	[[ $(failed_subjects) == "${each_source#,}" ]]
}
