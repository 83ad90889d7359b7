package sink

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/gitstore/record"
)

const service = "git-kstrl"

func nanos(t time.Time) string { return strconv.FormatInt(t.UnixNano(), 10) }

func (n Note) line() string {
	line, _ := json.Marshal(struct { // plain data
		Run string `json:"run"`
		record.Event
	}{n.Run.ID, n.Event})
	return string(line)
}

// loki pushes each event as a line of JSON.
type loki struct{ url string }

func (l loki) Send(ctx context.Context, notes []Note) (int, error) {
	type stream struct {
		Labels map[string]string `json:"stream"`
		Values [][2]string       `json:"values"`
	}
	s := stream{Labels: map[string]string{"service_name": service}}
	for _, n := range notes {
		s.Values = append(s.Values, [2]string{nanos(n.Time), n.line()})
	}
	_, err := post(ctx, strings.TrimSuffix(l.url, "/")+"/loki/api/v1/push", nil, map[string][]stream{"streams": {s}})
	return len(notes), err
}

// otlp sends each event as a log record and, when a run ends, its totals as metrics.
type otlp struct {
	url   string
	place Place
}

// The parts of OTLP's JSON form that are used.
type (
	text struct {
		Value string `json:"stringValue"`
	}
	attribute struct {
		Key   string `json:"key"`
		Value text   `json:"value"`
	}
	point struct {
		Time       string      `json:"timeUnixNano"`
		Body       *text       `json:"body,omitempty"`
		Number     *float64    `json:"asDouble,omitempty"`
		Attributes []attribute `json:"attributes"`
	}
	metric struct {
		Name  string             `json:"name"`
		Gauge map[string][]point `json:"gauge"`
	}
	scope struct {
		Logs    []point  `json:"logRecords,omitempty"`
		Metrics []metric `json:"metrics,omitempty"`
	}
	resource struct {
		Resource map[string][]attribute `json:"resource"`
		Logs     []scope                `json:"scopeLogs,omitempty"`
		Metrics  []scope                `json:"scopeMetrics,omitempty"`
	}
)

func attributes(pairs ...string) (all []attribute) {
	for i := 0; i < len(pairs); i += 2 {
		all = append(all, attribute{pairs[i], text{pairs[i+1]}})
	}
	return all
}

func (o otlp) Send(ctx context.Context, notes []Note) (int, error) {
	var logs, totals scope
	for _, n := range notes {
		logs.Logs = append(logs.Logs, point{Time: nanos(n.Time), Body: &text{n.line()}, Attributes: attributes(
			"kstrl.run", n.Run.ID, "kstrl.event", string(n.Kind), "kstrl.component", n.Component, "kstrl.attempt", strconv.Itoa(n.Attempt))})
		if n.Kind != record.RunEnded {
			continue
		}
		about := attributes("kstrl.run", n.Run.ID, "kstrl.state", string(n.State), "kstrl.cost_is_lower_bound", strconv.FormatBool(n.Run.Usage.LowerBound))
		for name, value := range map[string]float64{
			"cost_usd": n.Run.Usage.CostUSD, "tokens": float64(n.Run.Usage.Tokens), "attempts": float64(n.Run.Attempts()), "seconds": n.Time.Sub(n.Run.Started).Seconds(),
		} {
			totals.Metrics = append(totals.Metrics, metric{"kstrl.run." + name, map[string][]point{"dataPoints": {{Time: nanos(n.Time), Number: &value, Attributes: about}}}})
		}
	}
	header := http.Header{}
	for pair := range strings.SplitSeq(proc.Getenv(o.place.Env, "OTEL_EXPORTER_OTLP_HEADERS"), ",") {
		if name, value, ok := strings.Cut(pair, "="); ok {
			value, _ = url.PathUnescape(value)
			header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	base, self := strings.TrimSuffix(o.url, "/"), map[string][]attribute{"attributes": attributes("service.name", service)}
	_, err := post(ctx, base+"/v1/logs", header, map[string][]resource{"resourceLogs": {{Resource: self, Logs: []scope{logs}}}})
	if err == nil && totals.Metrics != nil {
		_, err = post(ctx, base+"/v1/metrics", header, map[string][]resource{"resourceMetrics": {{Resource: self, Metrics: []scope{totals}}}})
	}
	return len(notes), err
}
