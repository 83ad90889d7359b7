package cmd

type memoryCommands struct{}
