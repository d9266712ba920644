#!/usr/bin/env bats
# Where real CPUs, hypervisors and power management are less kind than a plain PMU.
load ../common
load ../cli/stress
load pmu

SOURCES=(kmod bpf perf)

setup_file() {
	insmod "$HWSAMP_KO"
}

teardown_file() {
	eventually 10 rmmod hwsamp
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export XDG_DATA_HOME=$PWD XDG_DATA_DIRS=$PWD
	started=()
}

teardown() {
	if ((${#started[@]})); then
		kill "${started[@]}" || true
		wait "${started[@]}" || true
	fi
	[[ ! -d /sys/fs/cgroup/counted ]] || eventually 10 rmdir /sys/fs/cgroup/counted{/below,}
	unload_pmu
}

# usage: in_background COMMAND...
in_background() {
	"$@" 3>&- &
	started+=($!)
}

@test "real CPUs: neither an idle CPU nor a KVM guest is sampled, by any source" {
	load_pmu model=guest
	for source in "${SOURCES[@]}"; do
		pmu_set produced_idle 0
		hwsamp record --no-tma -o r --source "$source" -a -F 200 -- \
			"$WORKLOADS/scripted" name=host spin=0.05 name=vcpu spin=0.1
		hwsamp view r | grep ' sample ' >samples
		(($(pmu_get produced_idle) > 0))
		run -1 grep -m 3 ' pid=0 ' samples
		grep -q comm=host samples
		# One may have been due already.
		(($(grep -c comm=vcpu samples) <= 1))
	done
}

@test "real CPUs: an LBR that does not freeze records user branches, and gives no kernel ones" {
	load_pmu model=zen4 scripted_only=1
	local script=(sample=0x401000 'branch=0x401080,0x401000' 0xc0+3000)
	hwsamp record --no-tma -o r -c 1000 -- "$WORKLOADS/scripted" "${script[@]}"
	[[ $(hwsamp view r | grep -c ' branches=0x401080/0x401000/-/0$') == 3 ]]
	run -0 hwsamp record --no-tma -o r --kernel -- true
	[[ $output == *'evidence instructions'* ]]
}

@test "real CPUs: branches on the wrong path did not run" {
	load_pmu model=zen4 scripted_only=1
	hwsamp record --no-tma -o r --user -c 1000 -- "$WORKLOADS/scripted" sample=0x401000 \
		branch=0x401030,0x401000,0,0,2 branch=0x401020,0x401028,0,0,1 \
		branch=0x401080,0x401010,0,0,3 0xc0+5000
	hwsamp report --json r >out
	expect_json out '.branches | (.pairs | add) == 5 and .entries == 15 and .wrong_path_entries == 5'
}

@test "real CPUs: counters that a host filters give no verdict, but still the IPC" {
	load_pmu model=guest filtered=0x02c2,0x010e,0x019c,0x010d
	hwsamp record -o r --user -- "$WORKLOADS/scripted" spin=0.2
	hwsamp tma --json r >out
	expect_json out '.trees[0] | .bottleneck == "undetermined" and all(.nodes[]; .percent == null) and
		(.ipc - 1.5 | fabs) < 0.1'
	run -1 hwsamp tma -- true
	[[ $output == *'stays 0'*'try: '*filter* ]]
}

@test "real CPUs: without a model or slots there is an IPC, and BRS is no failure" {
	for model in guest-without-slots zen3; do
		load_pmu model=$model
		hwsamp record -o r --user -e cycles -- "$WORKLOADS/scripted" spin=0.2
		hwsamp tma --json r >out
		expect_json out '.trees[0] | .bottleneck == "undetermined" and (.ipc - 1.5 | fabs) < 0.1'
	done
	hwsamp doctor --verify --json >out
	expect_json out '.verdict == "pass" and ([.findings[] | select(.subject == "branch stacks")] |
		length == 3 and all(.verdict == "unchecked" and (.detail | test("BRS"))))'
}

@test "real CPUs: one that is newer than the models gets level 1 from sysfs, on each kind of core" {
	load_pmu model=meteorlake
	hwsamp tma --json --user -- sh -c "taskset -c 0 $WORKLOADS/scripted spin=0.2 &&
		taskset -c 1 $WORKLOADS/scripted name=small 0x71=3 0x73=0.5 0x74=0.5 0xc2=1 spin=0.2" >out
	# shellcheck disable=SC2016 # jq's variables
	expect_json out 'def level_1($comm; $pmu; $want): first(.tasks[] | select(.comm == $comm)) |
			.trees[] | select(.pmu == $pmu) | [[.nodes[].percent], $want] | transpose |
			all(.[0] - .[1] | fabs < 5);
		level_1("scripted"; "cpu_core"; [12.5, 7.5, 40, 40]) and
		level_1("small"; "cpu_atom"; [60, 10, 10, 20])'
}

@test "real CPUs: a hybrid one whose E-cores are off is sampled and counted" {
	load_pmu model=hybrid atoms_off=1
	run -0 hwsamp record -o r --user -- "$WORKLOADS/scripted" spin=0.2
	[[ $output == *'evidence branches'* ]]
	hwsamp tma --json r >out
	expect_json out '(.trees | map(.pmu) == ["cpu_core"]) and none(.caveats[]; test("cpu_atom"))'
}

@test "real CPUs: every CPU is sampled, named and counted again after a suspend" {
	load_pmu model=guest
	mkdir -p /sys/fs/cgroup/counted/below
	local record=(hwsamp record --user -e cpu-clock -F 100)
	in_background "${record[@]}" --source kmod -o kmod.hws -a --no-tma
	in_background "${record[@]}" --source perf -o perf.hws -a --no-tma
	# Counting all tasks would slow the guest to a crawl.
	in_background "${record[@]}" --source bpf -o bpf.hws --cgroup /counted
	for source in "${SOURCES[@]}"; do eventually 60 is_recording "$source.hws"; done
	pmu_set suspend 1
	in_background taskset -c 1 nice "$SPINNER_B" 600
	echo $! >/sys/fs/cgroup/counted/below/cgroup.procs
	shows() { hwsamp view "$1" --cpu 1 2>&1 | grep -E "$2" >/dev/null; }
	for source in "${SOURCES[@]}"; do eventually 60 shows "$source.hws" at=spin_b; done
	eventually 60 shows bpf.hws " counts pid=$! .*running_ns=[1-9]"
}

play_ping_pong() {
	coproc cat 3>&-
	for _ in {1..100}; do echo >&"${COPROC[1]}"; read -ru "${COPROC[0]}"; done
	kill "$COPROC_PID"
}

@test "real CPUs: context switches between tasks that are no target read no counter" {
	load_pmu model=guest
	mkdir -p /sys/fs/cgroup/counted/below
	mkfifo go
	for kind in process cgroup; do
		in_background bash -c "read <go; exec $WORKLOADS/scripted name=target spin=0.3"
		local target=$! option=(-p $!)
		echo $target >/sys/fs/cgroup/counted/below/cgroup.procs
		[[ $kind == process ]] || option=(--cgroup /counted)
		in_background hwsamp record -o $kind.hws --source bpf --user -e cpu-clock "${option[@]}"
		local recorder=$!
		eventually 60 is_recording $kind.hws
		pmu_set switch_reads 0
		(play_ping_pong)
		echo "$kind: $(pmu_get switch_reads) reads"
		[[ $(pmu_get switch_reads) == 0 ]]

		echo >go
		wait $target
		[[ $kind == process ]] || kill $recorder
		wait $recorder
		started=()
		(($(pmu_get switch_reads) > 0))
		hwsamp tma --json $kind.hws >out
		expect_json out '(.tasks | map(.comm) == ["target"]) and (.trees[0].ipc - 1.5 | fabs) < 0.1'
	done
}
