package policy

// Confinement is what child processes may reach.
type Confinement struct{ Sandbox Sandbox }

// Sandbox adjusts the confinement that agents and checks get by default.
type Sandbox struct {
	Mechanism    string // "" or auto for the best that works
	Strict       bool
	AllowNetwork bool
	AllowHosts   []string
	Writable     []string
}

// Offline reports whether the network is taken away.
func (s Sandbox) Offline() bool { return s.Strict && !s.AllowNetwork }

func (c *Confinement) keys() []key {
	s := &c.Sandbox
	return []key{
		{name: "sandbox.enabled", field: &s.Strict},
		{name: "sandbox.allow_network", field: &s.AllowNetwork},
		{name: "sandbox.allow_hosts", field: &s.AllowHosts},
		{name: "sandbox.writable", field: &s.Writable},
		{name: "sandbox.mechanism", field: &s.Mechanism, choices: []string{"", "auto", "bubblewrap", "namespaces", "landlock", "sandbox-exec", "none"}},
	}
}
