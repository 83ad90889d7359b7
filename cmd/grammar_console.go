package cmd

type consoleCommands struct{}
