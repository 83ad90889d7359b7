package policy

// Judges is the settings of the judges beside the code reviewer's mode.
type Judges struct {
	SetPoint          string // what follows when the reviewer does not confirm every criterion
	SecurityMode      string
	SecurityThreshold string
	SecurityTimeout   Seconds
}

// Severities are those of security findings, the worst first.
var Severities = []string{"critical", "high", "medium", "low"}

func defaultJudges() Judges {
	return Judges{SetPoint: Advise, SecurityMode: ReviewSkip, SecurityThreshold: "high", SecurityTimeout: 600}
}

func (j *Judges) keys() []key {
	return []key{
		{name: "factory.setpoint_agreement", field: &j.SetPoint, choices: []string{Advise, Block}},
		{name: "security.mode", field: &j.SecurityMode, choices: []string{ReviewHard, ReviewAdvisory, ReviewSkip}},
		{name: "security.fail_threshold", field: &j.SecurityThreshold, choices: Severities},
		{name: "security.timeout_seconds", field: &j.SecurityTimeout},
	}
}
