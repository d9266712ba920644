#!/usr/bin/env bats
load ../common

@test "the demo records xz, and shows its phases and regions" {
	ln -s "$TOP/build/hwsamp" .
	run -0 "$TOP/scripts/demo" .
	[[ $output == *'Phases of xz'*' regions of '*'hottest function'*liblzma* && -s demo/regions/simpoint/run.bb ]]
}
