package policy

// Sinks is where else a run is reported.
type Sinks struct{}

func defaultSinks() Sinks { return Sinks{} }

func (*Sinks) keys() []key { return nil }
