package cmd

type judgeCommands struct{}
