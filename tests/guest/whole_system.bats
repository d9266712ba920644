#!/usr/bin/env bats
# Reused pids, namespaces, cgroups and containers, most of them in one system-wide recording.
load ../common
load ../cli/stress

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	insmod "$HWSAMP_KO"
	record_report crowd --source kmod -a -- "$TOP/tests/guest/crowd" 3>&-
}

teardown_file() {
	for cgroup in /sys/fs/cgroup/{docker-*,plain,lxc.payload.jit}; do
		echo 1 >"$cgroup/cgroup.kill"
		eventually 20 rmdir "$cgroup"
	done
	eventually 10 rmmod hwsamp
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

@test "a reused pid is two tasks, which share no code" {
	hwsamp view crowd.hws --pid "$(cat reused_pid)" >events
	grep -q 'comm=spinner_a at=spin_a' events
	grep -q 'comm=spinner_b at=spin_b' events
	run -1 grep -E 'comm=spinner_a .*object=\S*spinner_b|comm=spinner_b .*object=\S*spinner_a' events
	expect crowd "[.tasks[] | select(.pid == $(cat reused_pid)).comm] | sort == [\"spinner_a\", \"spinner_b\"]"
}

@test "one path in three mount namespaces is three objects, and hardly a sample is unattributed" {
	expect crowd '([.functions[] | select((.object | endswith("/bin/program"))).name] |
		contains(["spin_a", "spin_b", "spin_c"])) and
		([.objects[] | select(.object | endswith("/bin/program")).build_id] | unique | length) >= 3'
	jq -c '.functions[] | select(.start == null)' crowd.json
	expect crowd '([.functions[] | select(.start == null).samples] | add // 0) <= .samples / 100 and .lost == 0'
}

@test "containers are named, each has its pid 1, and their JIT code is found" {
	expect crowd '([.containers[].container[:6]] | sort) == ["012345", "jit", "pidns-"] and
		([.tasks[] | select(.inner_pid == 1 and .comm == "program").cgroup] | sort) ==
		["/lxc.payload.jit", "/plain"] and in("loop_b") > 5 and
		any(.tasks[]; .cgroup == "/moved" and .pid != .tid and .samples > 5)'
	hwsamp report crowd.hws --container 0123456789ab --container jit --cgroup /sys/fs/cgroup/lxc.payload.jit/ >text
	grep -E '^100.0% .* jit$' text
	grep loop_b text
	run -1 grep spin_ text
}

@test "a recorder in a pid namespace uses its ids, and counts the tasks outside as one" {
	"$SPINNER_C" 600 3>&- &
	outsider=$!
	for source in kmod bpf perf; do
		unshare -pf --mount-proc hwsamp record --source $source --user -e cpu-clock -a -o $source.hws -- \
			unshare -pf "$SPINNER_A" 0.15 || failed=$source
	done
	kill $outsider
	[[ -z ${failed-} ]]
	hwsamp merge -o inside.hws kmod.hws bpf.hws perf.hws
	hwsamp report inside.hws --json >inside.json
	expect inside '([.tasks[] | select(.comm == "spinner_a" and .pid < 9 and .samples > 5)] | length) == 3 and
		([.tasks[] | select(.pid == 0 and .comm == "[outside this pid namespace]")] | length) == 3 and
		all(.tasks[] | select(.comm == "spinner_a" and .workload < 2); .inner_pid == 1) and
		in("spin_a") > 15 and in("spin_c") == 0'
	run -1 unshare -pf hwsamp record -a -o never.hws -- true
	[[ $output == *"/proc does not show this pid namespace"* ]]
}
