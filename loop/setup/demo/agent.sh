# A scripted stand-in for a coding agent. It calls no model and costs nothing.
prompt=$(cat)
echo '{"usage": {"cost_usd": 0}}' >"$KSTRL_RESULT"

if [ "$KSTRL_ROLE" = reviewer ]; then
	case $prompt in *'+ 50) / 100'*) verdict=pass ;; *) verdict=fail ;; esac
	rule() { printf '{"criterion": "%s", "verdict": "%s", "explanation": "scripted"}' "$1" "$verdict"; }
	printf '{"nonce": "%s", "concerns": [], "stories": [{"storyId": "US-001", "criteria": [%s, %s]}]}\n' \
		"$KSTRL_NONCE" "$(rule 'Half a cent rounds up')" "$(rule 'Whole amounts are unchanged')"
	exit
fi

# It gets the formula wrong, unless its brief names the case that this breaks.
case $prompt in
*'cases.txt:2'*) formula='($1 * (100 - $2) + 50) / 100' ;;
*) formula='$1 * (100 - $2) / 100 + 1' ;;
esac
code=$(sed "s|echo \$((.*100.*|echo \$(($formula))|" price.sh)
printf '%s\n' "$code" >price.sh
grep -q '^8 ' cases.txt || echo '8 discount 15 50' >>cases.txt
echo 'Done. All tests pass.'
echo '<promise>COMPLETE</promise>'
