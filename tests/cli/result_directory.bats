#!/usr/bin/env bats
# The directory of `regions -o` is the user's too.
# shellcheck disable=SC2016 # scripts for sh
load ../common
load ../regions

# usage: regions_of [ARGUMENT]
regions_of() {
	hwsamp regions -o out --for gem5 --no-programs -- "$WORKLOADS/repeatable" plain 20 /dev/null "$@"
}

contents() {
	find "$@" -type f -exec cksum {} + | sort -k3
}

@test "a file that hwsamp did not write is refused before the command runs" {
	for file in regions.json regions.csv report.html vectors.bb rerun.stderr sampling.hws; do
		mkdir out
		echo mine >"out/$file"
		run -1 hwsamp regions -o out -- touch ran < <(echo input)
		[[ $output == *"out/$file would be replaced, but hwsamp did not write it"* ]]
		[[ ! -e ran && $(ls -A out) == "$file" && $(<"out/$file") == mine ]]
		rm -r out
	done
}

@test "files of the user's that are not in the way stay, even as the input" {
	mkdir out
	echo mine | tee out/stdin out/vectors.bb.gz out/sampling.hws.old >mine
	regions_of <out/stdin
	regions_of <out/stdin
	echo piped | hwsamp regions -o out -- sh -c 'cat; "$0" plain 20 /dev/null' "$WORKLOADS/repeatable"
	[[ $(<"$(jq -r .provenance.standard_input out/regions.json)") == piped ]]
	hwsamp export out --format simpoint
	for file in stdin vectors.bb.gz sampling.hws.old; do cmp mine "out/$file"; done

	cp "$SEEDS/bb/plain.bb" vectors.bb
	hwsamp regions -o . vectors.bb
	run -1 hwsamp regions -o . "$SEEDS/bb/odd.bb"
	cmp "$SEEDS/bb/plain.bb" vectors.bb
}

@test "a failed or killed run leaves the earlier result as it was" {
	echo first | regions_of
	contents out/* >before
	run -1 hwsamp regions -o out -- sh -c 'cat; exit 3' < <(echo second)
	[[ $output == *'samples in '*/out/failed.sampling.hws* ]]
	hwsamp report out/failed.sampling.hws
	run -137 hwsamp regions -o out --repeatable -- sh -c 'kill -KILL $PPID'
	contents out/* | grep -v -e /failed. -e /rerun. | diff before -

	cp out/sampling.hws first.hws
	regions_of
	cmp first.hws out/sampling.hws.old
	[[ -z $(find out -name 'failed.*' -o -name '.hwsamp-draft-*') ]]
}

@test "an edited export stays, and is refused once it is out of date" {
	hwsamp regions -o out --max-k 3 "$SEEDS/bb/plain.bb"
	hwsamp export out --format gem5
	echo '# my board' >>out/gem5/simulate.py
	contents out/gem5 >before
	run -0 hwsamp export out --format gem5
	[[ $output == *'simulate.py stays as you edited it'* ]]
	hwsamp regions -o out --max-k 1 "$SEEDS/bb/plain.bb"
	run -1 hwsamp export out --format gem5
	[[ $output == *'simulate.py would be replaced, but it has been edited'* ]]
	contents out/gem5 | diff before -
	mv out/gem5/simulate.py out/gem5/mine.py
	hwsamp export out --format gem5
	[[ $(wc -l <out/gem5/run.simpoints) == 1 ]]
}

@test "nothing is lost from a directory that has no manifest" {
	cp -r "$TOP/tests/fixtures/regions-version-1" out
	mkdir out/jobs
	echo mine | tee out/report.html out/jobs/jobs.txt >mine
	hwsamp regions -o out "$SEEDS/bb/plain.bb"
	hwsamp export out --format jobs --command 'run {id}'
	cmp mine out/report.html.old
	cmp mine out/jobs/jobs.txt.old
	cmp "$TOP/tests/fixtures/regions-version-1/regions.json" out/regions.json.old
}

@test "whatever holds the command line or the input is private" {
	umask 022
	echo swordfish | OMP_SECRET=swordfish regions_of --password=swordfish
	hwsamp export out --format gem5
	hwsamp export out --format looppoint
	hwsamp export out --format jobs --command 'run {command}'
	hwsamp report out/sampling.hws --html out/own.html
	(($(grep -rl swordfish out | wc -l) >= 7))
	[[ -z $(find out -type f -perm /077 \( -name '*.html' -o -exec grep -q swordfish {} \; \) -print) ]]
	[[ $(stat -c %a out/regions.csv) == 644 ]]
}

@test "a write that fails is explained, and leaves earlier files whole" {
	hwsamp regions -o out --max-k 3 "$SEEDS/bb/plain.bb"
	hwsamp export out --format gem5
	hwsamp regions -o out --max-k 1 "$SEEDS/bb/plain.bb"
	contents out >before
	run -1 prlimit --fsize=500 hwsamp export out --format gem5
	[[ $output == *'cannot write'*'simulate.py: File too large'*'ulimit -f'* ]]
	run -1 prlimit --fsize=500 hwsamp regions -o out --max-k 3 "$SEEDS/bb/plain.bb"
	[[ $output == *'cannot write'*'regions.json: File too large'* ]]
	contents out | diff before -
}
