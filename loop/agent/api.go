package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/git-kstrl/git-kstrl/gitstore/proc"
	"github.com/git-kstrl/git-kstrl/policy"
)

// A provider is a kind of HTTP API. The schema goes into the instructions, since
// servers differ in what they take of one, and the reply is checked in any case.
type provider struct {
	address, path  string
	urlEnv, keyEnv string
	shape          func(header http.Header, key string, body *apiRequest)
}

var providers = map[string]provider{
	"anthropic": {"https://api.anthropic.com", "v1/messages", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", func(header http.Header, key string, body *apiRequest) {
		header.Set("X-Api-Key", key)
		header.Set("Anthropic-Version", "2023-06-01")
		body.System, body.Messages, body.MaxTokens = body.Messages[0].Content, body.Messages[1:], 16000
		body.Output.Effort, body.Effort = body.Effort, ""
	}},
	"openai": {"https://api.openai.com/v1", "chat/completions", "OPENAI_BASE_URL", "OPENAI_API_KEY", func(header http.Header, key string, _ *apiRequest) {
		if key != "" {
			header.Set("Authorization", "Bearer "+key)
		}
	}},
}

type apiMessage struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type apiRequest struct {
	Model    string       `json:"model"`
	Messages []apiMessage `json:"messages"`
	Effort   string       `json:"reasoning_effort,omitempty"`

	// Anthropic's.
	System    string `json:"system,omitempty"`
	MaxTokens int    `json:"max_tokens,omitempty"`
	Output    struct {
		Effort string `json:"effort"`
	} `json:"output_config,omitzero"`
}

// An apiResponse has the fields of both providers; each leaves the other's empty.
type apiResponse struct {
	Model   string
	Error   struct{ Type, Message string }
	Content []struct{ Type, Text string }
	Stop    string `json:"stop_reason"`
	Choices []struct {
		Message struct{ Content string }
		Stop    string `json:"finish_reason"`
	}
	Usage struct {
		Input      uint32 `json:"input_tokens"`
		Output     uint32 `json:"output_tokens"`
		CacheRead  uint32 `json:"cache_read_input_tokens"`
		CacheWrite uint32 `json:"cache_creation_input_tokens"`
		Prompt     uint32 `json:"prompt_tokens"`
		Completion uint32 `json:"completion_tokens"`
		Cost       *float64
	}
}

// An api is a judge that is called over HTTP.
type api struct {
	provider
	spec          policy.Declaration
	endpoint, key string
}

func newAPI(p provider, spec policy.Declaration, env []string) (Agent, error) {
	if spec.Name = cmp.Or(spec.Name, spec.Type); spec.URL == "" { // the maker's key goes to no other server unasked
		spec.URL, spec.KeyEnv = cmp.Or(proc.Getenv(env, p.urlEnv), p.address), cmp.Or(spec.KeyEnv, p.keyEnv)
	}
	a := api{provider: p, spec: spec}
	if spec.KeyEnv != "" {
		a.key = strings.TrimSpace(proc.Getenv(env, spec.KeyEnv))
	}
	switch address, err := url.Parse(spec.URL); {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return nil, fmt.Errorf("the agent %s has no usable url\nWrite it like %s", spec.Name, p.address)
	case spec.Model == "":
		return nil, fmt.Errorf("the agent %s has no model\nAn API has no default: name one, as in %[1]s/MODEL", spec.Name)
	case a.key == "" && (spec.URL == p.address || spec.KeyEnv != "" && spec.KeyEnv != p.keyEnv):
		return nil, fmt.Errorf("the agent %s has no key\nSet $%s", spec.Name, cmp.Or(spec.KeyEnv, p.keyEnv+", and name it in key_env"))
	default:
		a.endpoint = address.JoinPath(p.path).String()
		return a, nil
	}
}

func (a api) Profile() Profile {
	billing := "no key"
	if a.key != "" {
		billing = "$" + a.spec.KeyEnv
	}
	return Profile{Name: a.spec.Name, Model: a.spec.Model, Billing: billing, Unpriced: true}
}

func (a api) Login(context.Context) Login {
	if a.key == "" {
		return LoginUnknown
	}
	return LoggedIn
}

func (a api) Run(parent context.Context, req Request) (Result, error) {
	ctx, cancel := context.WithTimeout(parent, cmp.Or(req.Timeout, 1<<62))
	defer cancel()
	c, began := newCall(req, a.spec), time.Now()
	response, data, err := a.post(ctx, req)
	switch c.Exit.Took = time.Since(began); {
	case err == nil:
		c.respond(response.StatusCode, response.Header, data)
	case parent.Err() != nil:
		c.Exit.Stopped = true
	case ctx.Err() != nil:
		c.Exit.TimedOut = true
	default:
		c.Fault = newFault(Transient, err.Error())
	}
	return c.Result, nil
}

func (a api) post(ctx context.Context, req Request) (*http.Response, []byte, error) {
	header := http.Header{"Content-Type": {"application/json"}}
	body := apiRequest{Model: a.spec.Model, Effort: a.spec.Effort, Messages: []apiMessage{{"system", req.briefing()}, {"user", req.Prompt}}}
	a.shape(header, a.key, &body)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.endpoint, strings.NewReader(encode(body)))
	if err != nil {
		return nil, nil, err
	}
	request.Header = header
	// A redirect would carry the key to wherever it points.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, 2*maxReply))
	return response, data, err
}

// respond takes a response, whose text is a reply only if the model came to its own end.
func (c *call) respond(status int, header http.Header, data []byte) {
	var r apiResponse
	_ = json.Unmarshal(data, &r) // a field of another shape costs only that field
	if reason := fmt.Sprintf("%d %s", status, cmp.Or(strings.TrimSpace(r.Error.Type+" "+r.Error.Message), string(data))); status/100 == 3 {
		c.Fault = newFault(Permanent, fmt.Sprintf("%d: the url redirects, and is not followed", status))
		return
	} else if status != http.StatusOK || r.Error.Message != "" {
		c.Fault = classify(status, reason, retryAfter(header.Get("Retry-After")))
		return
	}
	c.Model = r.Model
	c.count(r.Usage.Input, r.Usage.Output, r.Usage.CacheRead, r.Usage.CacheWrite, r.Usage.Prompt, r.Usage.Completion)
	c.price(r.Usage.Cost)
	var text strings.Builder
	for _, part := range r.Content {
		if part.Type == "text" {
			text.WriteString(part.Text)
		}
	}
	if len(r.Choices) > 0 {
		text.WriteString(r.Choices[0].Message.Content)
		r.Stop = r.Choices[0].Stop
	}
	if c.answer(text.String()); r.Stop != "end_turn" && r.Stop != "stop" || len(c.Reply) > maxReply {
		c.Reply = nil
	}
}
