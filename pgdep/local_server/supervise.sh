# Usage: sh supervise.sh BIN_DIRECTORY SERVER_DIRECTORY COMMAND_THAT_CREATES_THE_DATA...
# Runs a server until standard input ends. The kernel closes that pipe however its
# owner dies, so not even SIGKILL leaves a server or its files behind.
bin=$1
directory=$2
shift 2

clean_up() {
    "$bin/pg_ctl" stop --pgdata data --mode immediate >/dev/null 2>&1
    cd / && rm -rf "$directory"
}
trap clean_up EXIT
trap exit HUP INT TERM PIPE

if cd "$directory" && "$@" >log 2>&1 &&
    cat settings.conf >>data/postgresql.conf &&
    "$bin/pg_ctl" start --pgdata data --log log >>log 2>&1; then
    echo ready
    read -r _
else
    tail -n 8 log
fi
