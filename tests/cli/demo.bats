#!/usr/bin/env bats
load ../common

@test "the demo makes region programs of xz, and shows its phases" {
	ln -s "$TOP/build/hwsamp" .
	run -0 "$TOP/scripts/demo" .
	[[ $output == *' regions of '*'hottest function'*liblzma*'exited 0'*simulate.py*'Phases of xz'* ]]
	[[ -x demo/regions/programs/1 && -s demo/regions/gem5/machine.py ]]
}
