#!/usr/bin/env bats
# Threads that end within a sampling period.
load ../common

setup() {
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2 || EUID == 0)) || skip "perf events need privilege"
	# Where a user without root can reach it.
	WORK=$(mktemp -d /tmp/hwsamp-test-XXXXXX)
	chmod 777 "$WORK" && cd "$WORK" || return
	cp "$TOP/build/hwsamp" "$WORKLOADS/short_threads" .
}

teardown() {
	rm -rf "$WORK"
}

expect_true_shares() {
	hwsamp report --json run.hws >report.json
	# shellcheck disable=SC2016 # jq's variable
	expect_json report.json --argjson measured "$(<ratio)" '[.functions[] | {(.name // "-"): .samples}] | add
		| .long_half / .short_half / $measured | . > 0.7 and . < 1.4'
}

@test "short threads get their share, at the rate that was asked for" {
	local TIMEFORMAT='%3U + %3S'
	{ time ./hwsamp record -e cpu-clock -F 1000 -o run.hws -- ./short_threads >ratio 2>log; } 2>seconds
	expect_true_shares
	expect_json report.json "(.samples | numbers) < 2 * 1000 * ($(<seconds))"
}

@test "short threads get their share without root, in a child of the command" {
	local user=()
	((EUID)) || user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	"${user[@]}" ./hwsamp record -e cpu-clock -o run.hws -- sh -c './short_threads; true' >ratio
	expect_true_shares
}

@test "threads that are too short even for the shortest period are told of" {
	./hwsamp record -e cpu-clock -F 25 -o run.hws -- sh -c './short_threads; ./short_threads'
	run -0 hwsamp report run.hws
	[[ $output == *"threads or processes ended before their first sample"* ]]
}
