#!/usr/bin/env bats
# Full rings and disks, CPUs that come and go, and what the module refuses.
load ../common
load ../cli/stress
load pmu

ONLINE=/sys/devices/system/cpu/cpu1/online

setup() {
	cd "$BATS_TEST_TMPDIR" && insmod "$HWSAMP_KO"
}

teardown() {
	echo 1 >$ONLINE
	[[ ! -d /sys/module/hwsamp ]] || eventually 10 rmmod hwsamp
	unload_pmu
}

as_nobody() { setpriv --reuid=65534 --regid=65534 --clear-groups "$@"; }

@test "with the smallest ring and a stopped reader, produced = recorded + lost for each source" {
	load_pmu scripted_only=1
	limit_sample_rate 1000000 # a fast host makes a burst within one tick
	# The second loss comes just before the end, with no later record to tell of it.
	cat >script <<-'EOF'
		for _ in 1 2; do
			kill -STOP $PPID && "$WORKLOADS/scripted" 0xc4+500000 && kill -CONT $PPID
		done
	EOF
	for source in kmod bpf perf; do
		pmu_set produced 0
		hwsamp record --source $source --user -e branches -c 1000 --ring-size 4Ki -o $source.hws -- sh script
		pmu_get produced >>totals
	done
	hwsamp merge -o all.hws kmod.hws bpf.hws perf.hws
	hwsamp view all.hws | awk '{ workload = substr($3, 2, 1) }
		$4 == "sample" { recorded[workload]++ }
		$4 == "loss" && $6 == "kind=samples" { lost[workload] += substr($7, 7) }
		END { for (w = 0; w < 3; w++) print recorded[w], lost[w] }' | paste totals - >sums
	cat sums
	awk '$1 != $2 + $3 || !$2 || $3 < 500 { exit 1 }' sums
}

@test "each source samples a CPU that was offline at its start, and again after each time off" {
	echo 0 >$ONLINE
	for source in kmod bpf perf; do
		hwsamp record --source $source --user -e cpu-clock -F 250 -a -o $source.hws 3>&- &
		recorders+=($!)
	done
	for source in kmod bpf perf; do eventually 60 is_recording $source.hws; done
	"$SPINNER_A" 600 3>&- &
	for ((i = 0; i < ${HOTPLUG_ROUNDS:-3}; i++)); do echo 1 >$ONLINE; echo 0 >$ONLINE; done
	echo 1 >$ONLINE
	kill $!
	taskset -c 1 nice "$SPINNER_B" 600 3>&- &
	sees_spinner() { (($(hwsamp view "$1" --cpu 1 2>&1 | grep -c at=spin_b) > 10)); }
	for source in kmod bpf perf; do eventually 60 sees_spinner $source.hws; done
	kill -TERM $! "${recorders[@]}"
	for recorder in "${recorders[@]}"; do wait "$recorder"; done
	hwsamp merge -o all.hws kmod.hws bpf.hws perf.hws
	hwsamp view all.hws --cpu 1 >events
	for workload in 0 1 2; do
		(($(grep -c "W$workload\..* at=spin_b" events) > 10))
		(($(grep -c "W$workload\..* cpu pid=0 online=1" events) == i + 1))
	done
}

@test "on a full disk it stops with that cause, and what it wrote can be read" {
	mkdir small
	mount -t tmpfs -o size=1m none small
	hwsamp record --user -e cpu-clock -o small/r.hws -- "$SPINNER_A" 600 2>log 3>&- &
	recorder=$! exit_status=0
	eventually 120 sh -c 'hwsamp view small/r.hws 2>&1 | grep -q at=spin_a'
	run -1 cp /dev/zero small/filler
	wait $recorder || exit_status=$?
	hwsamp report small/r.hws --json >r.json
	umount small
	[[ $exit_status == 1 && $(cat log) == *"No space left on device"* ]]
	expect r '.truncated and in("spin_a") > 0'
}

@test "BPF forgets the processes that have ended, and a map that is full all the same costs no sample" {
	cat >script <<-'EOF'
		"$LIVES" storm 20 "$SPINNER_A" 0
		bpftool -j map dump name followed >followed.json
		bpftool map show name followed >map && IFS=: read -r id _ <map
		"$TOOLS/fill_map" "$id" && "$LIVES" storm 10 "$SPINNER_B" 0.02
	EOF
	run -0 record_report r -- sh script
	expect_json followed.json 'length == 2' # the shell, and bpftool
	[[ $output == *"warning: BPF's table of the target's processes was full"* && $output != *"No space"* ]]
	expect r '.lost == 0 and in("spin_b") > 30 and any(.caveats[]; test("table .* was full"))'
}

@test "a user without privilege gets no device, no kernel address and nobody else's tasks" {
	cp "$TOP/build/hwsamp" .
	chmod -R a+rwx "$BATS_RUN_TMPDIR"
	chmod 666 /dev/hwsamp
	before=$(sysctl -n kernel.perf_event_paranoid)
	sysctl -q kernel.perf_event_paranoid=2
	as_nobody ./hwsamp record --source kmod -o r.hws -- true 2>device || true
	for target in -a "-p 1" "--kernel -- true"; do
		# shellcheck disable=SC2086
		as_nobody ./hwsamp record -o r.hws $target 2>>refusals || true
	done
	as_nobody prlimit --memlock=0 ./hwsamp record --ring-size 64Mi -o r.hws -- touch started 2>memory || true
	as_nobody ./hwsamp record -o r.hws -- dd if=/dev/urandom of=/dev/null bs=64 count=20000
	sysctl -q kernel.perf_event_paranoid="$before"

	grep 'cannot open /dev/hwsamp: Operation not permitted' device
	[[ $(grep -cE 'not allowed|may not sample' refusals) == 3 && $(cat memory) == *"locked memory"* && ! -e started ]]
	hwsamp view r.hws --restated >events
	grep -q ' sample ' events
	run -1 grep -E '0xffff[0-9a-f]{12}|\[kernel\]' events
	[[ $(cut -d ' ' -f 5 events | grep -vx pid=0 | sort -u | wc -l) == 1 ]]
}

@test "a module of another ABI is refused with the remedy, and passed over with a warning" {
	# A device that gives no version stands in for it. apart/refusals.bats has the real thing.
	mount --bind /dev/null /dev/hwsamp
	run hwsamp record --source kmod -o r.hws -- true
	asked=$status:$output
	run hwsamp record --user -o r.hws -- true
	umount /dev/hwsamp
	[[ $asked == 1:*"has ABI version 0"*"rmmod hwsamp"* ]]
	[[ $status == 0 && $output == *"warning: the loaded module has ABI version 0"*"through bpf"* ]]
}

@test "where only signed modules load, it names the key to enrol and offers BPF" {
	rmmod hwsamp
	# The real setting can never be turned off again, so this one process is shown a copy.
	echo Y >enforced
	run -1 unshare -m sh -c 'mount --bind enforced /sys/module/module/parameters/sig_enforce &&
		exec hwsamp record --source kmod -o r.hws -- true'
	[[ $output == *"only signed modules"*"mokutil --import"*"--source bpf"* ]]
}

@test "loading, killing, hotplug and unloading among clumsy clients leave nothing behind" {
	rmmod hwsamp
	"$TOP/tests/guest/soak" 2 3>&-
}
