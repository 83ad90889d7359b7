// Picture turns the output of `tmux capture-pane -e -p` into an SVG. With the
// argument "light" it has a light theme.
package main

import (
	"fmt"
	"html"
	"io"
	"log"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"
)

const cellWidth, cellHeight, margin = 8.4, 17, 14

// A theme is the eight colours, then the foreground and the background.
var (
	dark  = strings.Fields("#000000 #ff7b72 #56d364 #e3b341 #79b8ff #d2a8ff #56d4dd #ffffff #dfe5ec #14181f")
	light = strings.Fields("#000000 #cf222e #1a7f37 #9a6700 #0969da #8250df #1b7c83 #ffffff #1f2328 #ffffff")
)

const foreground, background = 8, 9

type pen struct {
	colour             int
	bold, dim, inverse bool
}

func (p *pen) set(codes string) {
	for code := range strings.SplitSeq(strings.ReplaceAll(codes, "38;5;", "3"), ";") {
		switch n, _ := strconv.Atoi(code); {
		case n == 0:
			*p = pen{colour: foreground}
		case n == 1:
			p.bold = true
		case n == 2:
			p.dim = true
		case n == 7:
			p.inverse = true
		case n >= 30 && n <= 39:
			p.colour = min(n-30, foreground)
		}
	}
}

// tokens are changes of pen, spaces, and words. Each word is put in its own
// place, and stretched to its cells, so that the picture suits any font.
var tokens = regexp.MustCompile(`\x1b\[([\d;]*)m| +|─+|━+|[!-~]+|.`)

func main() {
	capture, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	theme := dark
	if slices.Contains(os.Args, "light") {
		theme = light
	}
	var body strings.Builder
	p, columns, y := pen{colour: foreground}, 0, margin
	for row := range strings.Lines(string(capture)) {
		column := 0
		for _, token := range tokens.FindAllStringSubmatch(row, -1) {
			text := token[0]
			if text[0] == '\x1b' {
				p.set(token[1])
				continue
			}
			cells := uniseg.StringWidth(text)
			x, width, ink := margin+float64(column)*cellWidth, float64(cells)*cellWidth, theme[p.colour]
			if column += cells; p.inverse {
				fmt.Fprintf(&body, `<rect x="%.1f" y="%d" width="%.1f" height="%d" fill="%s"/>`, x, y, width+0.5, cellHeight, ink)
				ink = theme[background]
			}
			if text[0] != ' ' {
				class := map[bool]string{true: "b "}[p.bold] + map[bool]string{true: "d"}[p.dim]
				fmt.Fprintf(&body, `<text x="%.1f" y="%d" textLength="%.1f" fill="%s" class="%s">%s</text>`, x, y+13, width, ink, class, html.EscapeString(text))
			}
		}
		body.WriteByte('\n')
		columns, y = max(columns, column), y+cellHeight
	}
	fmt.Printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%d" font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="14">
<style>.b{font-weight:bold}.d{opacity:.55}</style><rect width="100%%" height="100%%" rx="8" fill="%s"/>
%s</svg>
`, float64(columns)*cellWidth+2*margin, y+margin, theme[background], body.String())
}
