#!/usr/bin/env bats
# The README's commands that need no root.
load ../common

@test "the README's commands lead from a program to files for gem5" {
	seq 1000000 >big.tar
	grep -E '^hwsamp (regions|export) ' "$TOP/README.md" >commands
	bash -ex commands
	expect_json out/gem5/looppoint.json 'length > 1 and all(.multiplier > 0)'
}
