# shellcheck shell=bash
# Checks that every source must pass, on the host and in the guest.

# usage: expect_family RECORDING SOURCE IDS_FILE [EXPRESSION]
# Each task of the workload `family` has the ids that it printed, and ran its own function.
expect_family() {
	hwsamp report "$1" --json >report.json
	# shellcheck disable=SC2016 # jq's variables
	expect_json report.json --arg source "$2" --rawfile ids "$3" '
		def ran($name; $pid; $tid): [.tasks[] | select(.comm == $name)] | length == 1 and
			(.[0] | "\(.pid) \(.tid)" == "\($pid) \($tid)" and .samples > 30 and
			(.phase_totals | max_by(.samples)).functions[0].name == "spin_\($name)");
		.source == $source and .truncated == false and
		[($ids | rtrimstr("\n") | split("\n")[] | split(" ")) as [$name, $pid, $tid] |
			ran($name; $pid; $tid)] == [true, true, true] and '"(${4:-true})" && return
	cat "$3"
	jq -c '.tasks[] | [.comm, .pid, .tid, (.phase_totals[] | .samples, .functions[:2])]' report.json
	false
}

# usage: record_waiting_family SOURCE [EXPRESSION TARGET...]
# Without a target, attaches with -p. The family goes on once sampling has begun.
record_waiting_family() {
	rm -f go ids out.hws
	"${FAMILY_PREFIX[@]}" "$WORKLOADS/family" 0.2 go >ids 3>&- &
	local family=$! target=("${@:3}")
	((${#target[@]})) || target=(-p "$family")
	eventually 30 test -s ids
	hwsamp record --source "$1" -o out.hws "${target[@]}" -- \
		sh -c "touch go; tail -s 0.1 --pid=$family -f /dev/null" || { kill "$family"; false; }
	wait "$family"
	expect_family out.hws "$1" ids "${2-}"
}

# usage: check_attaching SOURCE
# -p takes a list, with the descendants that already run. -t takes threads, and no others.
check_attaching() {
	rm -f go ids born processes.hws threads.hws
	# shellcheck disable=SC2016
	sh -c '(sh -c "echo >born; exec $0 0.1 go" & wait) & wait' "$WORKLOADS/spinner_a" 3>&- &
	local tree=$!
	"$WORKLOADS/spinner_b" 0.1 go 3>&- &
	local other=$!
	"$WORKLOADS/family" 0.1 go >ids 3>&- &
	local family=$! first
	eventually 30 test -s ids -a -s born
	read -r _ _ first <ids
	hwsamp record --source "$1" --user -o processes.hws -p "$tree,$other" 3>&- &
	local by_process=$!
	hwsamp record --source "$1" --user -o threads.hws -t "$first" -t "$family" 3>&- &
	local by_thread=$!
	eventually 60 test -s processes.hws -a -s threads.hws
	eventually 60 bash -c 'hwsamp view processes.hws | grep -q session &&
		hwsamp view threads.hws | grep -q session'
	touch go
	wait "$by_process"
	wait "$by_thread"
	hwsamp report processes.hws --json >report.json
	expect_json report.json '([.tasks[] | select(.samples > 15).comm] | sort) == ["spinner_a", "spinner_b"]
		and ([.functions[].name] | contains(["spin_a", "spin_b"]))'
	hwsamp report threads.hws --json >report.json
	expect_json report.json "all(.tasks[] | select(.samples > 0); .tid == $first or .tid == $family) and
		any(.functions[]; .name == \"spin_first\" and .samples > 15)"
}

# usage: expect_phases REPORT_JSON COMM LETTERS
expect_phases() {
	expect_json "$1" "[.tasks[] | select(.comm == \"$2\")] | max_by(.samples) |
		[.phases[].label] | add == \"$3\""
}

# usage: as_nobody COMMAND...
# The checkout may be closed to other users, so they get copies of what they run.
as_nobody() {
	local home status=0
	home=$(mktemp -d /tmp/hwsamp-nobody.XXXXXX)
	cp "$TOP/build/hwsamp" "$WORKLOADS"/{phases,waits} "$home"
	chmod 777 "$home"
	(cd "$home" && PATH=$home:$PATH setpriv --reuid=65534 --regid=65534 --clear-groups "$@") ||
		status=$?
	rm -r "$home"
	return "$status"
}
