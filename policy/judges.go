package policy

// Judges is the settings of the judges beside the code reviewer.
type Judges struct{}

func defaultJudges() Judges { return Judges{} }

func (*Judges) keys() []key { return nil }
