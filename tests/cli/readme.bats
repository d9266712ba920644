#!/usr/bin/env bats
# The commands of the README and of the first run that need no root.
load ../common

# usage: commands_of PAGE FROM_HEADING TO_HEADING
commands_of() {
	# shellcheck disable=SC2016 # Markdown's fences
	sed -n "/^## $2/,/^## $3/p" "$TOP/$1" | sed -n '/^```sh$/,/^```$/{/^```/!p}'
}

# Runs the region's program natively, and reports its planned instructions at a CPI of 2.
stand_in_for_gem5() {
	mkdir bin
	cat >bin/gem5.opt <<-'END'
		#!/bin/bash -e
		[[ $1 == -d && -f $3 ]] || exit 2
		"out/programs/$4"
		mkdir -p "$2"
		jq -r --argjson id "$4" '.regions[] | select(.id == $id).program |
			(.end_instruction - .start_instruction) as $count |
			"---------- Begin Simulation Statistics ----------",
			"board.processor.cores.core.numCycles \(2 * $count)",
			"board.processor.cores.core.commitStats0.numInsts \($count)",
			"---------- End Simulation Statistics   ----------"' out/regions.json >"$2/stats.txt"
	END
	chmod +x bin/gem5.opt
	PATH=$PWD/bin:$PATH
}

@test "the README's commands lead from a program to an estimate, and to files for Sniper" {
	stand_in_for_gem5
	commands_of README.md 'From a command' Figures | grep -vE '^(make|sudo) ' >commands
	bash -ex commands >output
	grep -E '^Results for ([0-9]+) of \1 regions' output
	grep -E '^CPI +2(\.0*)? ' output
	[[ -s sniper/looppoint/regions.csv ]]
}

@test "the first run's estimate is near the CPI of the whole run" {
	ln -s "$TOP/tests" tests
	mkdir -p build/first-run
	cd build/first-run
	commands_of docs/guide/first-run.md '2\. ' Next >commands
	REFSIM_CACHE=$TOP/build/refsim bash -ex -o pipefail commands >output
	grep '^Phases of gzip' output
	hwsamp estimate out results.csv --json >estimate.json
	# shellcheck disable=SC2016 # jq's variables
	expect_json estimate.json --argjson whole "$(awk '$NF == "exit" { print $(NF - 1) / $1 }' output)" \
		'.missing_weight == 0 and (.cpi / $whole - 1 | fabs < 0.25)'
}
