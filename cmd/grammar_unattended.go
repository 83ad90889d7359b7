package cmd

type unattendedCommands struct{}
