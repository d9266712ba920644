#!/usr/bin/env bats
load ../common

make_usf() {
	"$TOP/tests/cli/make_usf.py" "$@"
}

# shellcheck disable=SC2016 # for jq
AT='def at($bytes): .curve[] | select(.bytes == $bytes) | .miss_ratio;'

# Writes word.hws, as four watchpoints would see a loop over 3,000 lines.
record_loop() {
	seq 300000 | awk '{ printf " L %x,8\n", $1 % 3000 * 64 }' | "$TOOLS/reuse_trace" 3000 1
}

@test "distances 0, 2, 2 and 10 miss a quarter of the time in two lines" {
	make_usf 0:1 20:23 40:43 60:71 >four.usf
	hwsamp reuse four.usf --json >out.json
	expect_json out.json "$AT"'[at(64), at(128), at(192), at(256)] == [0.75, 0.25, 0.25, 0]'
	expect_json out.json '.upper_bound == false and .accesses == null and .line_bytes == 64'
	expect_json out.json '.pairs == [{use: "0x401000", use_source: null, reuse: "0x401020",
		reuse_source: null, share: 1, distance: 4}]'
}

@test "each phase of a USF file has its knee at its own size" {
	make_usf --loop 1024 --loop 16384 >two.usf
	hwsamp reuse two.usf --json >out.json
	expect_json out.json "$AT"'at(63488) > 0.98 and (at(65536) - 0.5 | fabs) < 0.02
		and (at(983040) - 0.5 | fabs) < 0.02 and at(1048576) < 0.03'
	expect_json out.json '[.tasks | sort_by(.tid)[].knees[].bytes] == [65536, 1048576]'
	run -0 hwsamp reuse two.usf
	[[ $output == *'100%|####'* && $output == *'64K 1M '*all* && $output != *'upper bound'* ]]
}

@test "delta coding, bzip2, a pipe and our own copy all give the same result" {
	make_usf --loop 300 --loop 70 >plain.usf
	hwsamp reuse plain.usf --json --usf copy.usf >plain.json
	hwsamp reuse copy.usf --json | cmp - plain.json
	make_usf --loop 300 --loop 70 --delta | hwsamp reuse - --json | cmp - plain.json
	make_usf --loop 300 --loop 70 --bzip2 | hwsamp reuse - --json | cmp - plain.json
	make_usf --loop 300 --loop 70 --delta --bzip2 | hwsamp reuse - --json | cmp - plain.json
}

@test "a full trace gives every access its reuse" {
	make_usf --trace --delta --loop 100 --accesses 1000 | hwsamp reuse - --json >out.json
	expect_json out.json "$AT"'at(6144) == 1 and at(6400) == 0.1 and .samples.never_reused == 100'
}

@test "equal and reversed times are dropped and reported, and the rest counts" {
	make_usf 0:1 5:5 9:7 20: >some.usf
	hwsamp reuse some.usf --json --usf clean.usf >out.json
	expect_json out.json '.samples.dropped_disordered == 2 and all(.curve[]; .miss_ratio == 0.5)'
	run -0 hwsamp reuse some.usf
	[[ $output == *'Dropped 2 of the samples for equal or reversed times'* ]]
	hwsamp reuse clean.usf --json >out.json
	expect_json out.json '.samples.dropped_disordered == 0 and .samples.reused == 1'
	make_usf 5:5 >none.usf
	run -1 hwsamp reuse none.usf
	[[ $output == *'1 had equal or reversed times'* ]]
}

@test "one line size is taken from a file that has several" {
	make_usf 0:1/5 0:1/5 0:/6 0:1/7 >mixed.usf
	hwsamp reuse mixed.usf --json >out.json
	expect_json out.json '.curve[0] == {bytes: 64, miss_ratio: 1}'
	hwsamp reuse mixed.usf --json --line-size 32 >out.json
	expect_json out.json '.curve[0] == {bytes: 32, miss_ratio: 0} and .samples.reused == 2'
	run -1 hwsamp reuse mixed.usf --line-size 256
	[[ $output == *'only for 32, 64, 128'* ]]
}

@test "time is never passed off as accesses" {
	make_usf --flags 0x30 0:9 >cycles.usf
	run -1 hwsamp reuse cycles.usf
	[[ $output == *'counts time in cycles'* ]]
	make_usf --flags 0x10 0:9 >instructions.usf
	run -1 hwsamp reuse instructions.usf
	[[ $output == *'counts time in instructions'* ]]
	hwsamp record -o timer.hws -- true
	run -1 hwsamp reuse timer.hws
	[[ $output == *'holds no reuse samples'*'record --reuse'* ]]
	hwsamp report timer.hws --json >out.json
	expect_json out.json 'has("reuse") and .reuse == null'
}

@test "a cut file is read up to the cut, and damage is named" {
	make_usf --loop 100 >cut.usf
	truncate -s 1000 cut.usf
	run -0 hwsamp reuse cut.usf
	[[ $output == *'15 samples'*truncated* ]]
	make_usf --loop 100 --bzip2 >cut.usf
	truncate -s -100 cut.usf
	run -0 hwsamp reuse cut.usf
	[[ $output == *truncated* ]]
	head -c 30 cut.usf >header.usf
	run -1 hwsamp reuse header.usf
	[[ $output == *'header'*'cut short'* ]]
	{ make_usf 0:1; printf '\7'; } >tag.usf
	run -1 hwsamp reuse tag.usf
	[[ $output == *'unknown type 7'* ]]
	run -1 hwsamp reuse "$TOP/LICENSE"
	[[ $output == *'not a recording'*USF* ]]
}

@test "a recording's curve is labelled an upper bound, and survives the trip through USF" {
	record_loop
	hwsamp reuse word.hws --json --usf out.usf >out.json
	expect_json out.json '.upper_bound and .samples.evicted > 0 and .knees[0].bytes == 192512'
	hwsamp report word.hws --json | jq .reuse | cmp - <(jq . out.json)
	hwsamp report word.hws --html page.html
	grep -q 'an upper bound' page.html
	grep -q 'Miss-ratio curve' page.html
	hwsamp reuse out.usf --json >usf.json
	# shellcheck disable=SC2016 # for jq
	expect_json usf.json --slurpfile recorded out.json '.upper_bound and .knees[0].bytes == 192512
		and (.samples | add) == ($recorded[0].samples | add) and .not_reused < 0.1'
	hwsamp reuse word.hws --json --line-size 8 >out.json
	expect_json out.json '.upper_bound == false and .knees[0].bytes == 24064'
	run -0 hwsamp reuse word.hws
	[[ $output == *'(upper bound)'*'up to 8 times'* ]]
}

@test "a filter takes one workload of a mix" {
	record_loop
	hwsamp merge -o mix.hws line.hws word.hws
	hwsamp reuse word.hws --json | jq '.samples, .curve' >alone
	hwsamp reuse mix.hws --workload 1 --json | jq '.samples, .curve' | cmp - alone
	run -1 hwsamp reuse word.usf --workload 0
	run -1 hwsamp reuse mix.hws --cgroup /absent --symfs .
	[[ $output == *'holds no reuse samples'* ]]
}

@test "--usf never overwrites the file that is being read" {
	make_usf 0:1 >one.usf
	cp one.usf copy.usf
	run -1 hwsamp reuse one.usf --usf ./one.usf
	[[ $output == *'is the file being read'* ]]
	cmp one.usf copy.usf
}

@test "without the module nothing is started, and what is missing is named" {
	[[ ! -e /dev/hwsamp ]] || skip 'the module is loaded'
	run -1 --separate-stderr hwsamp reuse --json -- touch ran
	# shellcheck disable=SC2154 # set by run
	[[ -z $output && $stderr == *'cannot measure reuse: the module is not loaded'*try:* ]]
	run -1 hwsamp record --reuse -o out.hws -- touch ran
	[[ $output == *'the module is not loaded'* && ! -e ran && ! -e out.hws ]]
	hwsamp doctor --json >doctor.json
	expect_json doctor.json '.checks[] | select(.name == "reuse") | .available == false and .remedy'
}

@test "misuse is refused" {
	run -2 hwsamp reuse
	run -2 hwsamp reuse file -- true
	run -2 hwsamp reuse file --reuse-period 1009
	run -2 hwsamp reuse file --line-size 48
	run -2 hwsamp reuse --watchpoints 5 -- true
}

@test "on traces of three real programs, curves by line are within 2 points of exact LRU" {
	"$TOP/tests/judge/reuse-accuracy" --quick
}
