#!/usr/bin/env bats
# shellcheck disable=SC2016 # sh has variables of its own
# shellcheck disable=SC2317 # functions are called by name
# However often `regions` runs a command, its effects happen once. Each test runs as each kind of
# user: this one, one without root, and one who may not make namespaces.
load ../common

UNSHARE=272

setup() {
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2 || EUID == 0)) || skip "perf events need privilege"
	# Where a user without root can reach it.
	WORK=$(mktemp -d /tmp/hwsamp-test-XXXXXX)
	mkdir "$WORK/bin"
	mkdir -m 1777 "$WORK/tmp"
	chmod 755 "$WORK"
	cp "$TOP/build/hwsamp" "$WORKLOADS"/{repeatable,deny_call} "$WORK/bin"
	printf '#!/bin/sh\nexec repeatable plain "${1:-10}" /dev/null\n' >"$WORK/bin/work"
	chmod +x "$WORK/bin/work"
	export PATH=$WORK/bin:/usr/bin:/bin TMPDIR=$WORK/tmp
}

teardown() {
	[[ -z ${server-} ]] || kill "$server" 2>/dev/null || true
	rm -rf "$WORK"
}

# usage: as KINDS FUNCTION   Runs FUNCTION for each kind, in a new directory, with "${user[@]}" set.
as() {
	for kind in $1; do
		user=()
		[[ $kind == self ]] || ((EUID)) || user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
		[[ $kind != confined ]] || user+=(deny_call "$UNSHARE" any)
		echo "as $kind"
		mkdir -m 777 "$WORK/$kind" && cd "$WORK/$kind" || return
		"$2"
		[[ -z $(ls -A "$TMPDIR") ]]
	done
}

regions() {
	"${user[@]}" hwsamp regions -o ../"$kind"/out "$@"
}

own() {
	[[ $kind == self ]] || ((EUID)) || chown -R 65534:65534 .
}

tree() {
	(cd "$1" && find . -printf '%p %y %m %l\n' | sort && find . -type f | sort | xargs cksum)
}

# usage: like_one_plain_run SCRIPT   In ./files, as sh runs it.
like_one_plain_run() {
	own
	cp -a files plain
	"${user[@]}" env -C plain sh -ec "$1" >expected
	"${user[@]}" env -C files hwsamp regions -o ../out -- sh -ec "$1" >got
	expect_same "$(tree plain)" "$(tree files)"
	cmp expected got
	expect_json out/regions.json '.regions | length > 0'
}

@test "files are made, edited, renamed and removed once" {
	check() {
		mkdir -p files/{kept,moved,gone}
		seq 1000 | tee files/{edited,packed,linked,gone/file,moved/file} >/dev/null
		like_one_plain_run 'sed -i s/^/x/ edited; gzip packed; echo line >>log; mkdir new
			mv moved kept; rm -r gone; mkdir gone; ln linked hard; ln -s linked soft
			chmod 600 linked; mkfifo own; echo through >own & cat own; ls -R; work'
	}
	as 'self unprivileged' check
}

@test "in a chroot, rehearsals stay inside it" {
	cd "$WORK"
	mkdir root inside place
	echo inside >inside/where
	echo outside >place/where
	map=()
	((EUID == 0)) || map=(--map-root-user)
	unshare "${map[@]}" --mount sh -ec 'mount --rbind / root; mount --bind inside "root$PWD/place"
		exec /usr/sbin/chroot root env -C "$PWD/place" hwsamp regions -o out -- sh -c "cat where >>log; work"'
	[[ $(<inside/log) == inside && $(ls place) == where ]]
	expect_json inside/out/regions.json '.regions | length > 0'
}

@test "gzip FILE, make and sqlite3 leave what one plain run leaves, and give regions" {
	check() {
		mkdir files
		seq 400000 >files/numbers
		like_one_plain_run 'exec gzip -n numbers'
		rm -r plain
		printf 'all: a b\n\techo built >>log\na b:\n\tgzip -dc numbers.gz | sort --parallel=1 >$@\n' >files/Makefile
		like_one_plain_run 'MAKEFLAGS= MAKELEVEL= exec make -j2'
		rm -r plain
		like_one_plain_run 'exec sqlite3 db "create table t(x); with recursive n(i) as (select 1
			union all select i + 1 from n where i < 100000) insert into t select i from n"'
	}
	as 'self unprivileged' check
}

@test "every run starts from the same files, and sees none of ours" {
	check() {
		regions -- sh -c 'test ! -e state && test ! -e out && touch state && work'
		[[ -e state ]]
	}
	as 'self unprivileged' check
}

@test "a program that the command builds is the one that is counted" {
	check() {
		cp /bin/true built
		own
		regions -- sh -c 'cp ../bin/repeatable built && ./built plain 10 result'
		expect_json out/regions.json '.provenance.comm == "built" and any(.regions[]; .function == "arithmetic")'
		[[ $(wc -l <result) == 1 ]]
	}
	as 'self unprivileged' check
}

@test "files beside a mount point, and in other people's directories, change once" {
	((EUID == 0)) || skip "needs root to mount"
	check() {
		mkdir -m 777 mounted foreign
		echo 0 | tee beside foreign/file >/dev/null
		chmod 666 beside foreign/file
		unshare -m sh -ec 'mount -t tmpfs none mounted && "$@" hwsamp regions -o out -- sh -ec \
			"for file in beside mounted/file foreign/file foreign/new; do echo 1 >>\$file; done; work"
			cat beside mounted/file foreign/* | xargs >lines' - "${user[@]}"
		[[ $(<lines) == '0 1 1 0 1 1' ]]
	}
	as 'self unprivileged confined' check
}

@test "without namespaces, plain writes happen once, and other changes stop with the remedy" {
	check() {
		seq 400000 >numbers
		own
		regions -- gzip numbers
		[[ ! -e numbers && $(gzip -dc numbers.gz | wc -l) == 400000 ]]
		echo 1 >edited
		own
		run -1 regions -- sh -ec 'sed -i s/^/x/ edited; work'
		[[ $output == *'may not call rename'*'no sandbox here'*--repeatable* && $(<edited) == x1 ]]
	}
	as confined check
}

@test "inherited descriptors are read and written once" {
	check() {
		seq 3 >input
		echo old | tee appended both >/dev/null
		{
			regions -- sh -ec 'read -r a <&3; read -r b <&4; read -r c <&6; test "$a$b$c" = 14old
				echo new; echo new >&5; echo new >&6; echo new >&7; work' >>appended
			read -r file <&3
			read -r pipe <&4
		} 3<input 4< <(seq 4 6) 5>written 6<>both 7> >(cat >piped)
		wait $!
		[[ $file$pipe == 25 && $(cat appended written both piped | xargs) == 'old new new old new new' ]]
	}
	as 'self unprivileged confined' check
}

@test "a pipe that is named as a file is replayed" {
	seq 200000 >"$WORK/numbers"
	check() {
		"${user[@]}" bash -c 'hwsamp regions -o out -- sort --parallel=1 -o sorted <(cat ../numbers)'
		sort ../numbers | cmp - sorted
	}
	as 'self unprivileged confined' check
}

@test "FIFOs are read and written once" {
	check() {
		mkfifo -m 666 from to
		seq 50000 >from 3>&- &
		cat to >got 3>&- &
		regions -- sh -ec 'cat from >to; work'
		wait $!
		seq 50000 | cmp - got
		run -1 regions -- sh -ec 'echo 10 >from & work "$(cat from)" </dev/null; wait $!'
		[[ $output == *'both ends of the FIFO'*--repeatable* ]]
	}
	as 'self unprivileged' check
}

@test "input that is not read stays for the next reader" {
	check() {
		seq 3 | while read -r n; do regions -- work; echo "$n"; done >turns
		{ regions -- sh -c 'read -r n; echo "$n"; work'; cat; } < <(seq 4 6) >>turns
		[[ $(<out/stdin) == 4 ]]
		{ regions -- sh -c 'read -r n; echo "$n"; work'; cat; } <<<$'7\n8' >>turns
		[[ $(xargs <turns) == '1 2 3 4 5 6 7 8' ]]
	}
	as 'self unprivileged' check
}

@test "what is typed at a terminal goes to the command only if it asks" {
	check() {
		printf 'first\nsecond\n' | script -qec 'hwsamp regions -o out -- work
			hwsamp regions -o out -- sh -c "read -r line; echo \$line >>lines; test -t 1 && work"
			read -r line; echo "shell $line" >>lines' /dev/null
		[[ $(<lines) == $'first\nshell second' ]]
	}
	as self check
}

@test "a server gets one request, and the command is stopped with the remedy" {
	client='import socket, subprocess, sys
address = open("address").read()
with socket.socket(socket.AF_INET if address.isdigit() else socket.AF_UNIX) as s:
    s.connect(("127.0.0.1", int(address)) if address.isdigit() else address)
    subprocess.run(["work", s.recv(9).strip()])'
	check() {
		for family in tcp unix; do
			rm -f address requests
			(umask 0 && exec python3 "$TOP/tests/cli/counting_server.py" "$family" 3>&-) &
			server=$!
			eventually 20 test -e address
			run -1 regions -- python3 -S -c "$client"
			[[ $output == *'A rehearsal may not'*--repeatable* && $(wc -l <requests) == 1 ]]
			[[ $kind != self ]] || regions --repeatable --comm repeatable -- python3 -S -c "$client"
			kill "$server"
		done
	}
	as 'self unprivileged confined' check
}

@test "a command that waits for what it was refused does not hang, and one that has its own server runs" {
	check() {
		sleep 300 3>&- &
		server=$!
		run -1 regions -- sh -c 'kill "$0"; while grep -qs "State:.[RSD]" "/proc/$0/status"; do sleep 0.2; done' "$server"
		[[ $output == *"act on process $server"*--repeatable* ]]
		regions --comm repeatable -- python3 -S -c 'import socket, subprocess
for family, name in (socket.AF_INET, ("127.0.0.1", 0)), (socket.AF_UNIX, "own"):
    server = socket.create_server(name, family=family)
    socket.socket(family).connect(server.getsockname())
subprocess.run("work")'
	}
	as self check
}

@test "what a rehearsal leaves running is ended, and what the real run leaves is not" {
	check() {
		regions -- sh -c 'setsid sleep "$0" >/dev/null 2>&1 & work' "60.$$" 3>&-
		server=$(pgrep -fx "sleep 60.$$")
		[[ $server =~ ^[0-9]+$ ]]
		kill "$server"
	}
	as 'self unprivileged' check
}

@test "an interrupted rehearsal has no effect, and an interrupted real run finishes" {
	# Run 2 alone has the variable, and run 3 alone has our stderr.
	script='echo begun >result; [ "$0${HWSAMP_CHECK_PADDING:+x}" != 2x ] || sleep 60
		while [ /dev/stderr -ef log ] && [ ! -e go ]; do sleep 0.05; done; work; echo done >>result'
	check() {
		for run in 2 3; do
			echo old >result
			own
			"${user[@]}" hwsamp regions -o out -- sh -c "$script" "$run" 2>log 3>&- &
			eventually 30 grep -q "run $run of 3" log
			((run == 2)) || eventually 30 grep -q begun result
			kill $!
			((run == 2)) || { eventually 30 grep -q 'left to finish' log; touch go; }
			status=0
			wait $! || status=$?
			((status == 143))
			[[ $run:$(xargs <result) == @(2:old|3:begun done) ]]
		done
	}
	as 'self confined' check
}

@test "a limit on file sizes or a full disk gives an error, and the command's output is whole" {
	check() {
		seq 300000 >numbers
		(ulimit -f 64 && regions -- sh -c 'cat; work' 2>log < <(cat numbers) || echo $? >status) | cmp - numbers
		[[ $(<status) == 1 && $(<log) == *'File too large'*try:* ]]
		((EUID == 0)) || return 0
		mkdir small
		unshare -m sh -c 'mount -t tmpfs -o size=64k none small && cat numbers |
			TMPDIR=$PWD/small hwsamp regions -o out -- sh -c "cat; work" 2>log; echo $? >status' | cmp - numbers
		[[ $(<status) == 1 && $(<log) == *'No space left'*TMPDIR* ]]
	}
	as self check
}
