#compdef hwsamp
# Commands and options are read from --help, so this follows the installed hwsamp.

local -a entries
local dashes=${words[(i)--]}

if ((CURRENT > dashes)); then
	shift dashes words
	((CURRENT -= dashes))
	_normal
	return
fi
if ((CURRENT == 2)); then
	entries=(${(f)"$($words[1] --help | sed -n 's/^  \([a-z][a-z]*\)   */\1:/p')"})
	_describe command entries
	return
fi
case $words[CURRENT-1] in
--source) compadd kmod bpf perf ;;
--evidence) compadd branches precise instructions cycles timer ;;
--format) compadd simpoint gem5 looppoint champsim dynamorio jobs ;;
--for) compadd simpoint gem5 looppoint champsim dynamorio ;;
--sort)
	if [[ $words[2] == report ]]; then
		_values -s , key command pid thread task cgroup workload cpu object function line
	else
		compadd cpu samples id name ipc retiring speculation frontend backend
	fi
	;;
-p | --pid | -t | --tid) _pids ;;
*)
	if [[ $PREFIX == -* ]]; then
		entries=(${(f)"$(ARGP_HELP_FMT=rmargin=1000 $words[1] $words[2] --help 2>/dev/null |
			sed -n 's/^  \(-., \|    \)\(--[a-z0-9-]*\)[^ ]* */\2:/p')"})
		_describe option entries
	else
		_files
	fi
	;;
esac
