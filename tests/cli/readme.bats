#!/usr/bin/env bats
# The README's commands that need no root, and its links.
load ../common

@test "the README's commands lead from a program to files for gem5" {
	seq 1000000 >big.tar
	grep -E '^hwsamp (regions|export) ' "$TOP/README.md" >commands
	bash -ex commands
	expect_json out/gem5/looppoint.json 'length > 1 and all(.multiplier > 0)'
}

@test "every link of the README and the manual leads to a file" {
	for page in "$TOP/README.md" "$TOP"/docs/*/*.md; do
		grep -oP '\]\(\K[^)#:]+(?=[)#])' "$page" | sed "s|^|$(dirname "$page")/|"
	done >links
	(($(wc -l <links) > 20))
	xargs -d '\n' ls <links >/dev/null
}
