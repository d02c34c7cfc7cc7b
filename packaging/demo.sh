# shellcheck shell=bash
# The demo of packaging/bootstrap: a few jobs, on a daemon that lasts only as long as they do.

demo_clean_up() {
	if [[ -n ${demo_daemon:-} ]]; then
		kill "$demo_daemon" 2>/dev/null || true
		wait "$demo_daemon" || true
	fi
	rm -rf "$demo_dir"
}

demo_start_daemon() {
	say "Starting a private daemon. It warms up once, so that no job has to."
	griddled --socket "$GRIDDLE_SOCKET" --cache-dir "$build_dir/demo-cache" 2>griddled.log &
	demo_daemon=$!

	local deadline=$((SECONDS + 120))
	until griddle status --json >status.json 2>status.log; do
		if ! kill -0 "$demo_daemon" 2>/dev/null || ((SECONDS > deadline)); then
			cat griddled.log status.log >&2
			die "the daemon did not start"
		fi
		sleep 0.05
	done
}

demo_status_text() {
	sed -nE 's/.*"'"$1"'": *"(([^"\\]|\\.)*)".*/\1/p' status.json
}

demo_explain_backend() {
	if [[ $(demo_status_text backend) == cuda ]]; then
		say "Jobs run on the GPU: $(demo_status_text device_name)"
	else
		say "Jobs run on the CPU backend, with the same results."
		say "The reason: $(demo_status_text fallback_reason)"
	fi
}

# Shows a command as a user would type it, and runs it.
demo_show() {
	printf '\n$ %s\n' "$1"
	eval "$1"
}

demo_jobs() {
	demo_show 'seq 5 | griddle scan --timing'
	demo_show 'printf "%s\n" 2.5 -1 nan 7 0 | griddle sort --timing'
	demo_show 'seq 10 19 >items.txt; printf "%s\n" 7 0 -1 >indices.txt'
	demo_show 'griddle gather items.txt indices.txt --timing'
	demo_show 'printf "%s\n" 0 1 0 -1 | griddle fft --timing'
	echo
}

demo_run() {
	demo_dir=$(mktemp -d)
	trap demo_clean_up EXIT
	cd "$demo_dir" || exit
	export PATH=$tree/bin:$PATH GRIDDLE_SOCKET=$demo_dir/demo.sock

	demo_start_daemon
	demo_explain_backend
	demo_jobs
	griddle stop
	wait "$demo_daemon"
	demo_daemon=

	say "The daemon has stopped. The programs are in $tree/bin; to go on:"
	printf '    export PATH=%q:%s\n    griddle --help\n' "$tree/bin" "\$PATH"
}
