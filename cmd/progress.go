package cmd

import (
	"sync"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/record"
	"github.com/git-kstrl/git-kstrl/loop/agent"
)

// How long progress stays silent, at first and from then on, before it says
// what it is waiting for.
const (
	firstBeat = 3 * time.Second
	nextBeat  = 30 * time.Second
)

// maxHeld is how much of the end of a run is told when its board closes.
const maxHeld = 64 << 10

// progress tells a run on stderr as it happens.
type progress struct {
	out   *output
	beat  *time.Timer
	begun chan string // gets the run's id

	mu      sync.Mutex
	run     record.Run
	began   time.Time
	doing   string
	since   time.Time
	stopped bool
	held    *string // while a board has the screen: what is to be told afterwards
}

func newProgress(out *output, doing string) *progress {
	p := &progress{out: out, begun: make(chan string, 1), began: time.Now(), doing: doing, since: time.Now()}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.beat = time.AfterFunc(firstBeat, p.remind)
	return p
}

func (p *progress) goOnFrom(run record.Run) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.run = run
}

func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = true
	p.beat.Stop()
}

// hold keeps back events, and drops the rest, until release is called.
func (p *progress) hold() (release func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held = new("")
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.out.say("%s", *p.held)
		p.held = nil
		p.beat.Reset(nextBeat)
	}
}

func (p *progress) remind() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.print(p.doing + " for " + time.Since(p.since).Round(time.Second).String() + soFar(p.run.Usage))
}

func (p *progress) tell(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.print(text)
}

func (p *progress) print(text string) {
	if text != "" && !p.stopped && p.held == nil {
		p.out.say("%s", stamped(time.Since(p.began), text))
		p.beat.Reset(nextBeat)
	}
}

var doingAfter = map[record.Kind]string{
	record.RunStarted:    "the checks have been running",
	record.TurnStarted:   "the agent has been working",
	record.TurnEnded:     "the checks have been running",
	record.Waiting:       "waiting",
	record.MergeStarted:  "the checks have been running",
	record.ReviewStarted: "the reviewer has been reading",
}

func (p *progress) Event(e record.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.run.Apply(e)
	if doing, ok := doingAfter[e.Kind]; ok {
		p.doing, p.since = doing, time.Now()
	}
	if e.Kind == record.RunStarted || e.Kind == record.RunResumed {
		p.begun <- p.run.ID
	}
	switch text := narrate(e, p.run); {
	case e.Kind == record.RunEnded: // the result says it
	case p.held != nil && text != "":
		*p.held = record.Tail(*p.held+stamped(time.Since(p.began), text), maxHeld)
	default:
		p.print(text)
	}
}

func (p *progress) Activity(e agent.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch who := about(e.Component, p.run); e.Kind {
	case agent.LastWords:
		p.print(who + "the agent said:\n" + record.Indent(record.Tail(e.Text, 600), "  | "))
	case agent.Refused:
		p.print(who + "  refused: " + record.Line(e.Text, 100))
	default:
		p.print(who + "  " + record.Line(e.Text, 100))
	}
}
