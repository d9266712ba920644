#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq and sh have variables of their own
# Which program the regions are of, and how much of the command that is.
load ../common

PROGRAM=$WORKLOADS/repeatable

@test "behind a wrapper, the worker is described with its own arguments, directory, input and variables" {
	mkdir inner
	echo data >inner/input
	cp "$PROGRAM" inner/worker
	printf '#!/bin/bash\ncd inner\nPATH=.:$PATH SIZE="very large" worker plain 20 /dev/null <input\ntrue\n' >run.sh
	chmod +x run.sh
	SECRET=hidden hwsamp regions -o out --for looppoint -- ./run.sh
	expect_json out/regions.json --arg here "$PWD" '.provenance | .command == ["\($here)/inner/worker", "plain", "20", "/dev/null"] and
		.directory == "\($here)/inner" and .standard_input == "\($here)/inner/input" and
		any(.environment[]; . == "SIZE=very large") and all(.environment[]; test("^(SECRET|PWD|HWSAMP)") | not)'
	hwsamp export out --format looppoint
	printf '#!/bin/sh\necho "$* $SIZE $PWD $(cat)"\n' >stand-in
	chmod +x stand-in
	[[ $(SNIPER=$PWD/stand-in out/looppoint/sniper.sh 1) == *worker*plain*' very large '*'/inner data' ]]
}

@test "input that has no name is kept, and a pipe from another process is noted" {
	seq 3 >input
	hwsamp regions -o out -- sh -c 'read -r first; exec "$0" plain 10 /dev/null' "$PROGRAM" <input
	[[ $(xargs <"$(jq -r .provenance.standard_input out/regions.json)") == '2 3' ]]
	hwsamp regions -o out -- sh -c 'echo | "$0" plain 10 /dev/null' "$PROGRAM"
	expect_json out/regions.json '.provenance.standard_input == null and any(.notes[]; test("pipe from another"))'
}

@test "the share of one of several processes is stated, and it is found again when they race" {
	hwsamp regions -o out -- sh -c 'for n in 20 21 60 19; do (sleep 0.0$(($(od -An -N1 -tu1 /dev/urandom) % 10))
		"$0" plain $n /dev/null; true) & done; wait' "$PROGRAM"
	expect_json out/regions.json '.provenance.command[2] == "60" and (.covered_percent | numbers | . > 35 and . < 62)'
	hwsamp regions -o out -- "$PROGRAM" plain 60 /dev/null
	expect_json out/regions.json '.covered_percent | numbers | . > 85 and . <= 100'
}

@test "markers of a forked worker are not passed off as counts from the program's start" {
	hwsamp regions -o out -- bash -c '(for ((i = 0; i < 40000; i++)); do :; done); true'
	expect_json out/regions.json '.provenance.forked and .provenance.command[0] == "bash" and any(.notes[]; test("fork"))'
	run -1 hwsamp export out --format looppoint
	[[ $output == *'process that it forks'* ]]
}
