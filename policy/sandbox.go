package policy

// Confinement is what child processes may reach.
type Confinement struct{}

func (*Confinement) keys() []key { return nil }
