#!/usr/bin/env bats
# Where the names of functions come from, and why code has none.
load ../common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export HOME=$PWD XDG_CACHE_HOME=$PWD/cache
	unset DEBUGINFOD_CACHE_PATH
}

teardown() {
	[[ ! -e started ]] || kill "$(<started)"
	[[ ! -e pid ]] || rm -f "/tmp/perf-$(<pid).map"
}

# usage: build OUTPUT FUNCTION [OPTION...]   A program that spins in FUNCTION.
build() {
	cc -O1 -D_GNU_SOURCE -DSPIN_NAME="$2" "${@:3}" -o "$1" "$TOP/tests/workloads/spinner.c"
}

perf_record() {
	perf record -q --no-bpf-event -e cpu-clock:u -F 2000 "$@"
}

hwsamp_record() {
	hwsamp record --user -e cpu-clock -F 2000 "$@"
}

# usage: report FILE [OPTION...]   Leaves report.json and warnings.
report() {
	hwsamp report --json "$@" >report.json 2>warnings
}

# usage: mostly_in FUNCTION
mostly_in() {
	expect_json report.json ".samples > 20 and .functions[0].name == \"$1\" and .functions[0].samples > .samples / 2"
}

# usage: unnamed_because PATTERN
unnamed_because() {
	expect_json report.json ".functions[0] | .name == null and (.why_unnamed | test(\"$1\"))"
}

has_lines() {
	expect_json report.json '.blocks[0] | .line > 0 and (.file | test("spinner.c")) and .instructions > 1'
}

build_id_of() {
	readelf -n "$1" | awk '/Build ID/ { print $3 }'
}

# Serves the directory `served` on loopback, and logs requests in `requests`.
serve() {
	python3 -u -m http.server --bind 127.0.0.1 --directory served 0 >server 2>requests 3>&- &
	echo $! >started
	eventually 30 grep -q port server
	url=http://127.0.0.1:$(sed -n 's/.* port \([0-9]*\).*/\1/p' server)
	export no_proxy=127.0.0.1
}

@test "a file that is written over, or linked anew under its inode number, lends no names" {
	build app ran
	build other never_ran
	perf_record -o - ./app 0.05 >perf.data
	report perf.data
	mostly_in ran
	cp other app
	report perf.data
	unnamed_because 'written anew'
	grep "refused $PWD/app: no build id" warnings

	# Through a pipe there is no time to go by, only the inode's generation.
	inode=$(stat -c %i app)
	lsattr -v app || skip "this file system has no inode generations"
	rm app
	for try in {1..300}; do
		cp other "try$try"
		[[ $(stat -c %i "try$try") != "$inode" ]] || { mv "try$try" app && break; }
	done
	[[ -e app ]] || echo '# another file took the inode number, so its generation is not tested' >&3
	[[ -e app ]] || cp other app
	report - < <(cat perf.data)
	unnamed_because 'written anew|replaced'
}

@test "a file that is linked anew during a recording lends no names to the earlier run" {
	for id in sha1 none; do
		build first first -Wl,--build-id=$id
		build second second -Wl,--build-id=$id
		runs='cp first app; ./app 0.15; sleep 0.3; rm app; cp second app; ./app 0.05'
		perf_record -N -o perf.data -- sh -c "$runs"
		report perf.data
		unnamed_because 'written anew|replaced'
		expect_json report.json '.functions[1].name == "second"'
	done
	hwsamp_record -o run.hws -- sh -c "$runs"
	report run.hws
	expect_json report.json '(.functions[0].name | . == "first" or . == null) and .functions[1].name == "second"'
}

@test "a file without a build id that is written over during a recording keeps its names apart" {
	build first first -Wl,--build-id=none
	build second second -Wl,--build-id=none
	hwsamp_record -o run.hws -- sh -c 'cp first app; ./app 0.15; cp second app; ./app 0.05'
	report run.hws
	expect_json report.json '(.functions[0].name | . == "first" or . == null) and .functions[1].name == "second"'
}

@test "--symfs names a recording afterwards, from the whole build or its debug file" {
	mkdir whole split wrong
	for options in '' '-fno-asynchronous-unwind-tables' '-Wl,--build-id=none'; do
		build whole/app hot -g $options
		build wrong/app wrong -g -O2 $options
		strip -o app whole/app
		objcopy --only-keep-debug whole/app split/app.debug
		hwsamp_record -o run.hws -- ./app 0.05
		rm app
		report run.hws
		unnamed_because 'no symbol'
		report run.hws --symfs wrong
		unnamed_because 'another build|other code'
		grep "refused $PWD/app" warnings
		[[ $options == *none ]] || { report run.hws --symfs split; mostly_in hot; }
		report run.hws --symfs whole
		mostly_in hot
		has_lines
	done
	hwsamp merge -o named.hws run.hws --symfs whole
	report named.hws
	mostly_in hot
	has_lines
}

@test "--symfs has the debug file of a binary that is still in place" {
	mkdir split
	build app hot -g
	objcopy --only-keep-debug app split/app.debug
	strip app
	perf_record -N -o perf.data ./app 0.05
	report perf.data
	unnamed_because 'no symbol'
	report perf.data --symfs split
	mostly_in hot
	has_lines
	mv split/app.debug split/app
	report perf.data --symfs split
	mostly_in hot
	rm app
	report perf.data --symfs split
	unnamed_because 'only its debug file'
}

@test "--symfs names a file that was deleted before perf attached" {
	mkdir copies
	build app hot
	cp app copies
	./app 600 3>&- &
	echo $! >started
	eventually 30 grep -q "$PWD/app" "/proc/$!/maps"
	rm app
	perf_record -N -p $! -o perf.data -- sleep 0.5
	report perf.data
	unnamed_because 'not found'
	report perf.data --symfs copies
	mostly_in hot
	build app successor
	report perf.data --symfs /
	unnamed_because 'replaced|written anew'
}

@test "perf's build-id cache has the build that ran, at home or under --symfs" {
	build app ran -g
	perf_record -o perf.data ./app 0.05
	rm app
	build app never_ran
	report perf.data
	mostly_in ran
	has_lines
	[[ ! -s warnings ]]
	mkdir archive
	mv .debug archive
	report perf.data
	unnamed_because 'another build'
	for symfs in archive archive/.debug; do
		report perf.data --symfs $symfs
		mostly_in ran
	done
}

@test "perf's copy of kallsyms names the kernel of another boot" {
	((EUID == 0)) || skip "sampling the kernel needs root"
	perf record -q --no-bpf-event -e cpu-clock:k -F 4000 -o perf.data -- dd if=/dev/urandom of=/dev/null bs=1M count=30 status=none
	report perf.data
	expected=$(jq -r '.functions[0].name | strings' report.json)
	# The recording gets another release, and the copy other addresses.
	release=$(uname -r)
	LC_ALL=C sed -i "s/$release/X${release:1}/g" perf.data
	sed -i 's/^ffffffff/fffffff0/' .debug/*kallsyms*/*/kallsyms
	report perf.data
	expect_json report.json ".functions[0].name == \"$expected\""
	rm -r .debug
	report perf.data
	unnamed_because 'another boot'
}

@test "MiniDebugInfo names a stripped program, and a damaged one is passed over" {
	build whole hot -g
	objcopy --only-keep-debug whole debug
	objcopy -S -K hot debug names
	xz names
	objcopy -S --add-section .gnu_debugdata=names.xz whole app
	hwsamp_record -o run.hws -- ./app 0.05
	report run.hws
	mostly_in hot
	perf_record -N -o perf.data ./app 0.05
	report perf.data
	mostly_in hot
	truncate -s -40 names.xz
	objcopy -S --add-section .gnu_debugdata=names.xz whole app
	report perf.data
	unnamed_because 'no symbol'
}

@test "DWARF gives the same lines however it is compressed" {
	build whole hot -g
	cp whole app
	perf_record -N -o perf.data ./app 0.05
	report perf.data
	has_lines
	jq '.blocks | map(select(.object | endswith("/app")))' report.json >plain
	for compression in zlib zlib-gnu zstd; do
		objcopy --compress-debug-sections=$compression whole app
		readelf -tW app | grep -E 'ZLIB|ZSTD|zdebug'
		report perf.data
		jq '.blocks | map(select(.object | endswith("/app")))' report.json | diff plain -
	done
}

@test "every stub of the PLT has the name that objdump gives it, with any linker" {
	for options in '' -no-pie '-Wl,-z,now' '-fcf-protection -Wl,-z,ibtplt' -fuse-ld=lld; do
		# shellcheck disable=SC2086
		cc -O1 -fno-builtin -D_GNU_SOURCE $options -o app "$TOP/tests/workloads/plt_calls.c"
		objdump -dF app | sed -nE 's/^[0-9a-f]+ <([a-z_]+@plt)> \(File Offset: (.*)\):/\2 \1/p' >expected
		grep abs@plt expected
		cut -d ' ' -f 1 expected | "$TOOLS/function_at" app | diff expected -
	done
}

@test "samples in the PLT are named, those of an IFUNC too" {
	for options in '' -static -fuse-ld=lld; do
		cc -O1 -fno-builtin -D_GNU_SOURCE $options -o app "$TOP/tests/workloads/plt_calls.c"
		perf_record -N -F 10000 -o perf.data ./app
		report perf.data
		expect_json report.json 'any(.functions[]; .name == "chosen@plt")'
		[[ $options == -static ]] || expect_json report.json 'any(.functions[]; .name == "abs@plt")'
	done
}

@test "a stripped Go program has the names of its symbol table" {
	for options in '' -buildmode=pie '-buildmode=pie -ldflags=-linkmode=external'; do
		# shellcheck disable=SC2086
		GOCACHE=$TOP/build/go-cache GOPROXY=off go build $options -o whole "$TOP/tests/workloads/go/hot.go"
		strip -o app whole
		objdump -dF -j .text whole |
			sed -nE 's/^[0-9a-f]+ <(main\..*|runtime\.gc[A-Za-z]*)> \(File Offset: (.*)\):/\2 \1/p' >expected
		(($(wc -l <expected) > 20))
		cut -d ' ' -f 1 expected | "$TOOLS/function_at" app | diff expected -
	done
	hwsamp_record -o run.hws -- ./app
	report run.hws
	mostly_in 'main.(*mixer).stir'
}

@test "debuginfod is asked only when DEBUGINFOD_URLS is set, and never while recording" {
	build whole hot -g
	strip -o app whole
	files=served/buildid/$(build_id_of app)
	mkdir -p "$files"
	cp app "$files/executable"
	objcopy --only-keep-debug whole "$files/debuginfo"
	serve
	perf_record -N -o perf.data ./app 0.05
	DEBUGINFOD_URLS=$url hwsamp_record -o run.hws -- ./app 0.05
	for file in perf.data run.hws; do
		report $file
		unnamed_because 'no symbol'
	done
	[[ ! -s requests ]]
	rm app
	for file in perf.data run.hws; do
		DEBUGINFOD_URLS=$url report $file
		mostly_in hot
		has_lines
	done
	report perf.data
	unnamed_because 'not found'
}

@test "a debuginfod server that has another build, or is down, gives no names" {
	build app hot -s
	files=served/buildid/$(build_id_of app)
	mkdir -p "$files"
	build "$files/debuginfo" wrong -g
	serve
	perf_record -N -o perf.data ./app 0.05
	DEBUGINFOD_URLS=$url report perf.data
	grep "${files#served}/debuginfo" requests
	unnamed_because 'no symbol'
	kill "$(<started)"
	wait "$(<started)" || rm started
	rm -r cache
	DEBUGINFOD_URLS=$url report perf.data
	unnamed_because 'no symbol'
	grep 'debuginfod gave no more names' warnings
}

@test "a perf map names a perf.data from /tmp, from beside it or from --symfs" {
	# shellcheck disable=SC2016
	perf_record -N -o perf.data -- sh -c 'echo $$ >pid; exec "$0" late-map 0.03' "$WORKLOADS/toy_jit"
	map=perf-$(<pid).map
	report perf.data
	mostly_in loop_b
	touch -d -1hour "/tmp/$map"
	report perf.data
	unnamed_because 'no perf map'
	expect_json report.json 'any(.caveats[]; test("older than the recording"))'
	mv "/tmp/$map" .
	report perf.data
	mostly_in loop_b
	hwsamp merge -o named.hws perf.data
	mkdir -p root/tmp
	mv "$map" root/tmp
	for symfs in root root/tmp; do
		report perf.data --symfs $symfs
		mostly_in loop_b
	done
	report named.hws
	mostly_in loop_b
}

@test "a jitdump tells code at one address apart if it shares the clock of the perf.data" {
	perf_record -N -k mono -o perf.data -- "$WORKLOADS/toy_jit" dump 0.05
	mkdir moved
	mv perf.data jit-*.dump moved
	report moved/perf.data
	mostly_in loop_b
	expect_json report.json '.functions[1].name == "loop_a" and .blocks[0].instructions > 1 and .caveats == []'
	perf_record -N -o perf.data -- "$WORKLOADS/toy_jit" dump 0.02
	report perf.data
	unnamed_because 'no perf map or jitdump'
	expect_json report.json 'any(.caveats[]; test("2 of its entries overlap.*-k mono"))'
}
