package record

import "time"

// A Calibration is how the judges did on the planted cases.
type Calibration struct {
	Header
	Time   time.Time `json:"time"`
	Scores []Score   `json:"judges"`
	Usage  Usage     `json:"usage"`
}

// A Score is one judge's part of a calibration. A case that no run completed is not counted.
type Score struct {
	Role    string   `json:"role"`
	Agent   Agent    `json:"agent"`
	Planted int      `json:"planted"`
	Clean   int      `json:"clean"`
	Missed  []string `json:"missed"`
	Alarms  []string `json:"false_alarms"`
	// Problems says where it is below its floor, or has fallen since the last time.
	Problems  []string `json:"problems"`
	Regressed bool     `json:"regressed,omitempty"`
}

// CatchRate is the share of planted defects that it found.
func (s Score) CatchRate() float64 {
	return float64(s.Planted-len(s.Missed)) / float64(max(s.Planted, 1))
}

// AlarmRate is the share of clean cases that it would have stopped.
func (s Score) AlarmRate() float64 { return float64(len(s.Alarms)) / float64(max(s.Clean, 1)) }
