#!/usr/bin/env bats
# Files of format version 1, made from our own workloads. Every later version must read them whole,
# so they are never made again.
load ../common

@test "a recording of version 1 reads whole" {
	hwsamp report --json "$TOP/tests/fixtures/version-1.hws" >report.json
	expect_json report.json '.samples == 996 and .lost == 0 and .truncated == false and
		.source == "bpf" and .evidence == "timer"'
	expect_json report.json '[.functions[] | [.name, .start, .samples]] ==
		[["phase_a", "0x11d0", 495], ["phase_b", "0x1290", 251], ["phase_c", "0x1350", 250]]'
	expect_json report.json '.tasks | length == 1 and .[0].pid == 16680 and
		.[0].phases[0].start_ns == 7747781743000 and ([.[0].phases[].label] | add) == "ABAC"'
	hwsamp report "$TOP/tests/fixtures/version-1.hws" | grep -E ' 6 +phase_a\+0xa0 +phases\.c:6$'
}

@test "a regions.json of version 1 is exported and estimated from" {
	cp -r "$TOP/tests/fixtures/regions-version-1" out
	hwsamp export out --format gem5
	expect_json out/gem5/looppoint.json 'length == 8 and (."1".multiplier - 6.768305 | fabs) < 1e-5 and
		(."1".simulation | .start.pc == 5568 and .start.global == 3344384 and .end.global == 5051392)'
	{ echo region,instructions,cycles; seq -f '%g,1000,2500' 8; } >results.csv
	hwsamp estimate out results.csv | grep -E 'CPI +2\.5'
}
