package record

import "strings"

// Standing is what is known of an agent beyond its name.
type Standing struct {
	Version   string   `json:"version,omitempty"`
	Qualified bool     `json:"qualified,omitempty"` // the contract suite has passed on this version
	Degraded  []string `json:"degraded,omitempty"`  // what was wanted of it, and that it lacked
	Hooks     Hooks    `json:"hooks,omitzero"`
	Plugins   []string `json:"plugins,omitempty"` // installed at its request
}

// Hooks identifies the files that were laid into an engineer's workspace.
type Hooks struct {
	Digest       string `json:"digest"`
	Acknowledged bool   `json:"acknowledged"` // the agent, or a hook that it ran, gave the digest back
}

// Summary gives the standing in a line, or "" if nothing is known.
func (s Standing) Summary() string {
	var parts []string
	if s.Qualified {
		parts = append(parts, "version "+s.Version+", which passed the contract suite")
	} else if s.Version != "" {
		parts = append(parts, "version "+s.Version+", on which the contract suite has not run")
	}
	parts = append(parts, s.Degraded...)
	if s.Hooks.Acknowledged {
		parts = append(parts, "hook set "+Short(strings.TrimPrefix(s.Hooks.Digest, "sha256:"))+" acknowledged")
	} else if s.Hooks.Digest != "" {
		parts = append(parts, "hook set "+Short(strings.TrimPrefix(s.Hooks.Digest, "sha256:"))+" not acknowledged")
	}
	if len(s.Plugins) > 0 {
		parts = append(parts, "installed "+strings.Join(s.Plugins, ", "))
	}
	return Line(strings.Join(parts, "; "), 500)
}
