. ./price.sh

# Each line of cases.txt is the expected output, then the command.
failed=0 n=0
while read -r want command; do
	n=$((n + 1))
	got=$($command)
	if [ "$got" != "$want" ]; then
		echo "cases.txt:$n: $command gave $got, want $want"
		failed=1
	fi
done <cases.txt
exit $failed
