# Amounts are whole cents.

# total PRICE...
total() {
	sum=0
	for price in "$@"; do sum=$((sum + price)); done
	echo "$sum"
}

# discount CENTS PERCENT
discount() {
	echo $(($1 * (100 - $2) / 100))
}
