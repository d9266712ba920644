# shellcheck shell=bash
# Checks of call stacks that every source must pass, on the host and in the guest.

# Where libc's debug file is absent, its inner functions have no names.
# shellcheck disable=SC2034
ROOT='^_start;[^ ]*;main;repeat' THREAD_ROOT='^[^[][^ ]*;in_thread;repeat'

# usage: fold RECORDING [OPTION...]   Writes `folded`, in which f;f;f is f*3.
fold() {
	hwsamp report --folded "$@" | awk '{
		weight = $NF; sub(/ [0-9]+$/, ""); count = split($0, frames, ";"); text = ""
		for (i = 1; i <= count; i += repeats) {
			for (repeats = 1; frames[i + repeats] == frames[i]; repeats++) continue
			text = text (i > 1 ? ";" : "") frames[i] (repeats > 1 ? "*" repeats : "")
		}
		print text, weight
	}' >folded
}

# usage: expect_share PERCENT AMONG WANTED
# Of the weight of the stacks in `folded` that match AMONG, at least so much matches WANTED.
expect_share() {
	AMONG=$2 WANTED=$3 awk -v least="$1" '$0 ~ ENVIRON["AMONG"] { all += $NF; if ($0 ~ ENVIRON["WANTED"]) good += $NF }
		END { exit !(all && 100 * good >= least * all) }' folded && return
	echo "under $1% of the stacks with $2 match $3:"
	awk '{ print $NF, $0 }' folded | sort -nr | cut -c1-400 | sed 40q
	false
}

WAYS=(library handler deep inlined realigned assembly thread)

# usage: expect_callers RECORDING, of the workload `callers` with the WAYS
expect_callers() {
	fold "$1"
	expect_share 95 ';compare;leaf' "$ROOT;in_library;[^ ]*qsort[^ ]*;compare;leaf"
	expect_share 95 'handler;leaf' "$ROOT;in_handler;[^ ]*raise;[^ ]*;handler;leaf"
	expect_share 95 'recurse[*0-9]*;leaf' "($ROOT|$THREAD_ROOT);deep;recurse[*]300;leaf"
	expect_share 20 'recurse[*0-9]*;leaf' "$THREAD_ROOT;deep;"
	expect_share 95 'inlined;.*leaf' "$ROOT;inlined;outer_inline;inner_inline;leaf"
	expect_share 95 'realigned;leaf' "$ROOT;realigned;leaf;count_down"
	expect_share 95 'bare[ ;]' "$ROOT;in_assembly;bare[ ;]"
}

# usage: expect_no_garbage RECORDING, of `callers SECONDS garbage`, after fold
# Its stacks are marked as cut, and nothing but code was taken for a caller.
expect_no_garbage() {
	expect_share 90 'spin_with' '^\[cut\];'
	hwsamp view "$1" >events
	run -1 grep -Ei 'stack=.*(unknown|5ec2e7)' events
}

# usage: expect_times REPORT_JSON OUTPUT_OF_WAITS EXPRESSION
# For each of the two threads, with what hwsamp found as ., and what the thread measured as $own.
expect_times() {
	# shellcheck disable=SC2016 # jq's variables
	expect_json "$1" --rawfile own "$2" '
		def near(a; b): (a - b) * (a - b) <= 0.05 * b * 0.05 * b;
		.off_cpu as $found | [$own | rtrimstr("\n") | split("\n")[] | split(" ") |
			{name: .[0]} + ([.[1:][] | tonumber] as [$tid, $lived, $ran, $waited, $blocked] |
			{$tid, $lived, $ran, $waited, $blocked})] | length == 2 and all(. as $own |
			$found.threads[] | select(.tid == $own.tid) | '"$3"')' && return
	cat "$2"
	false
}
