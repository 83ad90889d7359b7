#!/bin/sh
# Runs the demo, opens the console on it in tmux, and prints the screen as an SVG.
set -eu
program=$PWD/bin/git-kstrl
repository=$("$program" demo --json 2>/dev/null | sed -n 's/.*"repository": "\(.*\)"/\1/p')
tmux() { command tmux -u -f /dev/null -S "$repository/../socket" "$@"; }
tmux new-session -d -x 96 -y 23 -c "$repository" "LANG=C.UTF-8 '$program' dash"
sleep 1
tmux send-keys Enter
sleep 1
tmux capture-pane -e -p | go run ./cmd/testdata/picture
tmux kill-server
rm -rf "$(dirname "$repository")"
