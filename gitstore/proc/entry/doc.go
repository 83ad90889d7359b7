// Package entry is what a new process does to itself before it becomes a confined
// program. Go runs no code between fork and exec, so this program is started once
// more to do it. The work is done in init, with few imports: that spares a launch
// the start-up of all other packages, and keeps it on the one thread to which
// capabilities and Landlock's rules belong.
package entry
