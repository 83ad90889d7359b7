package policy

// Unattended is the settings of the queue, its workers and the forge.
type Unattended struct{}

func defaultUnattended() Unattended { return Unattended{} }

func (*Unattended) keys() []key { return nil }
