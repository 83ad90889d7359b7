# The agent of every script. It keeps each prompt as $WORK/ROLE.N, then runs the
# script's own ROLE.sh with the helpers below. The default reviewer passes all.
N=1
until (set -C; : >"$WORK/$KSTRL_ROLE.$N") 2>/dev/null; do N=$((N + 1)); done
PROMPT=$WORK/$KSTRL_ROLE.$N
cat >"$PROMPT"

claim() { echo '<promise>COMPLETE</promise>'; }
result() { echo "$1" >"$KSTRL_RESULT"; }
cost() { result "{\"usage\": {\"input_tokens\": 100, \"output_tokens\": 20, \"cost_usd\": $1}}"; }
edit() { # edit FILE SED-SCRIPT
	edited=$(sed "$2" "$1")
	[ "$edited" != "$(cat "$1")" ] || { echo "edit changed nothing in $1" >&2; exit 127; }
	printf '%s\n' "$edited" >"$1"
}
flag() { # flag STORY [PLAN]
	plan=${2:-scripts/kstrl/prd.json}
	edited=$(sed "/\"id\": \"$1\"/,/\"passes\"/s/\"passes\": false/\"passes\": true/" "$plan")
	printf '%s\n' "$edited" >"$plan"
}

if [ -f "$WORK/$KSTRL_ROLE.sh" ]; then . "$WORK/$KSTRL_ROLE.sh"; else rule pass <"$PROMPT"; fi
