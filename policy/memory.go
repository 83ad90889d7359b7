package policy

// Memory is the settings of context, knowledge and lessons.
type Memory struct{}

func defaultMemory() Memory { return Memory{} }

func (*Memory) keys() []key { return nil }
