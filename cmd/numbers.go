package cmd

import (
	"fmt"
	"reflect"
	"strconv"

	"github.com/alecthomas/kong"
)

// wholeNumber reads a flag that takes one. Kong's own message would name a Go type.
func wholeNumber(kind reflect.Kind, least, most int64) kong.Option {
	return kong.KindMapper(kind, kong.MapperFunc(func(parsing *kong.DecodeContext, target reflect.Value) error {
		text := ""
		if token := parsing.Scan.Pop(); !token.IsEOL() {
			text = token.String()
		}
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n < least || n > most {
			return fmt.Errorf("%q is not a whole number from %d to %d", text, least, most)
		}
		target.Set(reflect.ValueOf(n).Convert(target.Type()))
		return nil
	}))
}
